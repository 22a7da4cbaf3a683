-- Opens app.c with the shipped settings, applies its first hint, and saves every file.
vim.opt.runtimepath:append(vim.env.SETTINGS)
vim.cmd("runtime ftdetect/edl.lua | filetype plugin on | syntax on")
vim.lsp.config("bundlegen", { cmd = { vim.env.BUNDLEGEN, "lsp" } })
vim.lsp.enable("bundlegen")

local function await(what, condition)
  assert(vim.wait(280000, condition, 20), "gave up waiting for " .. what)
end

vim.cmd.edit("app.c")
await("the server", function()
  return #vim.lsp.get_clients({ bufnr = 0 }) > 0
end)
vim.cmd.write()
await("a hint", function()
  return #vim.diagnostic.get(0) > 0
end)

local hint = vim.diagnostic.get(0)[1]
vim.api.nvim_win_set_cursor(0, { hint.lnum + 1, hint.col })
vim.lsp.buf.code_action({ apply = true })
await("the edit", function()
  return vim.bo.modified
end)
vim.cmd.wall()

vim.cmd.edit("store.edl")
local keyword = vim.fn.synIDattr(vim.fn.synID(1, 1, true), "name")
io.write(table.concat({ hint.code, vim.bo.filetype, keyword }, " "))
