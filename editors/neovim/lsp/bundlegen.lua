-- For Neovim 0.11 or later: add this folder's parent to 'runtimepath', then
-- vim.lsp.enable("bundlegen").
return {
  cmd = { "bundlegen", "lsp" },
  filetypes = { "edl", "c", "cpp" },
  root_markers = { "compile_commands.json", ".git", "CMakeLists.txt", "Makefile" },
}
