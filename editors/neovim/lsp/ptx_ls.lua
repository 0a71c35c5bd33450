---@brief
--- ptx-lsp, the language server for NVIDIA PTX and for the `asm` statements of CUDA C++. See `:help ptx`.

---@type vim.lsp.Config
return {
  cmd = { 'ptx-lsp', '--stdio' },
  filetypes = { 'ptx', 'cuda' },
  root_dir = function(buf, attach)
    local cuda = vim.tbl_get(vim.lsp.config.ptx_ls, 'settings', 'ptx', 'cuda', 'enabled') ~= false
    if cuda or vim.bo[buf].filetype ~= 'cuda' then
      attach(vim.fs.root(buf, { 'ptx-lsp.toml', '.git' }))
    end
  end,
  capabilities = { experimental = { ptxDidAnalyze = true } },
  handlers = {
    ['ptx/didAnalyze'] = function(_, params)
      require('ptx').refresh(vim.uri_to_bufnr(params.uri))
    end,
  },
  commands = {
    ['ptx.showSass'] = function(command)
      require('ptx.sass').open(command.arguments[2])
    end,
  },
}
