-- Asking the server. Its own requests are in docs/protocol.md; their lines count from 1, as Neovim's do.

local M = {}

---@return vim.lsp.Client?
function M.client(buf)
  return vim.lsp.get_clients({ bufnr = buf, name = 'ptx_ls' })[1]
end

---Calls `on_answer` unless the request fails or the buffer is gone by then.
---@param line integer?
function M.ask(buf, method, line, on_answer)
  local client = M.client(buf)
  if not client then
    return
  end
  local params = {
    textDocument = { uri = vim.uri_from_bufnr(buf) },
    position = line and { line = line - 1, character = 0 },
  }
  client:request(method, params, function(err, answer)
    if not err and vim.api.nvim_buf_is_loaded(buf) then
      on_answer(answer ~= vim.NIL and answer or nil)
    end
  end, buf)
end

---The cursor's line in the window that shows `buf`, the current one by preference.
---@return integer?
function M.cursor_line(buf)
  local win = vim.api.nvim_get_current_buf() == buf and 0 or vim.fn.win_findbuf(buf)[1]
  return win and vim.api.nvim_win_get_cursor(win)[1]
end

---Whether `line` is in the function that `answer` is about.
function M.holds(answer, line)
  return answer ~= nil and answer.line ~= nil and answer.line <= line and line <= answer.end_line
end

return M
