--- The verdict of each buffer's last analysis.
local M = {}

---@class heddle.Status
---@field uri string
---@field version integer
---@field state 'none'|'proved'|'faulty'|'partial'
---@field proved integer
---@field faulty integer
---@field partial integer
---@field message string

local counts = { { 'proved', 'proved' }, { 'faulty', 'faulty' }, { 'partial', 'partly checked' } }

---@param buf integer
local function announce(buf)
  if vim.api.nvim_buf_is_loaded(buf) then
    vim.api.nvim_exec_autocmds('User', { pattern = 'HeddleStatus', modeline = false, data = { buf = buf } })
    vim.cmd.redrawstatus({ bang = true })
  end
end

--- Keeps the status until the server leaves the buffer, after which it would no longer be true.
---@param status heddle.Status
function M.receive(status)
  local buf = vim.uri_to_bufnr(status.uri)
  local client = require('heddle.server').client(buf)
  if not client then
    return
  end
  if not vim.b[buf].heddle_status then
    vim.api.nvim_create_autocmd('LspDetach', {
      group = vim.api.nvim_create_augroup('heddle.status', { clear = false }),
      buffer = buf,
      callback = function(event)
        if event.data.client_id == client.id then
          vim.b[buf].heddle_status = nil
          vim.schedule_wrap(announce)(buf) -- Text may be locked now.
          return true
        end
      end,
    })
  end
  vim.b[buf].heddle_status = status
  announce(buf)
end

---@param buf integer
---@return string
function M.text(buf)
  local status = vim.b[buf].heddle_status ---@type heddle.Status?
  if not status or status.state == 'none' then
    return ''
  end
  local parts = {}
  for _, count in ipairs(counts) do
    if status[count[1]] > 0 then
      table.insert(parts, ('%d %s'):format(status[count[1]], count[2]))
    end
  end
  return 'Heddle: ' .. (#parts > 0 and table.concat(parts, ', ') or status.message)
end

return M
