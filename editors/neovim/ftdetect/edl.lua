vim.filetype.add({ extension = { edl = "edl" } })
