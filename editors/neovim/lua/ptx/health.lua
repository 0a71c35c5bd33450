-- :checkhealth ptx

local M = {}

local function check_program(program)
  if vim.fn.executable(program) == 0 then
    return vim.health.error(program .. ' was not found', {
      'Install ptx-lsp as its README says.',
      "If it is not on PATH: vim.lsp.config('ptx_ls', { cmd = { '/path/to/ptx-lsp' } })",
    })
  end
  local version = vim.system({ program, '--version' }, { text = true }):wait()
  if version.code ~= 0 then
    return vim.health.error(program .. ' does not run: ' .. version.stderr)
  end
  vim.health.ok(('%s (%s)'):format(vim.trim(version.stdout), vim.fn.exepath(program)))

  vim.health.start('ptx-lsp doctor')
  local doctor = vim.system({ program, 'doctor' }, { text = true }):wait()
  local report = doctor.code == 0 and vim.health.info or vim.health.warn
  report(vim.trim(doctor.stdout .. doctor.stderr))
end

function M.check()
  vim.health.start('ptx')
  if vim.fn.has('nvim-0.11') == 0 then
    return vim.health.error('Neovim 0.11 or newer is needed')
  end
  -- The first releases of 0.11 cannot tell.
  if vim.lsp.is_enabled and not vim.lsp.is_enabled('ptx_ls') then
    vim.health.warn('ptx_ls is not enabled', "Add vim.lsp.enable('ptx_ls') to your configuration.")
  end
  local cmd = vim.lsp.config.ptx_ls.cmd
  if type(cmd) == 'table' then
    check_program(cmd[1])
  end
end

return M
