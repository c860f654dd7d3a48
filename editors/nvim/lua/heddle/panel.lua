--- A read-only scratch buffer in a split, with a heading. The buffer goes when its last window closes.
local api = vim.api

local highlights = {
  HeddleChanged = 'DiffChange',
  HeddleChangedSign = 'Changed',
  HeddleTitle = 'Title',
  HeddleOk = 'DiagnosticOk',
  HeddleError = 'DiagnosticError',
  HeddleWarning = 'DiagnosticWarn',
  HeddleNote = 'DiagnosticInfo',
}
for group, link in pairs(highlights) do
  api.nvim_set_hl(0, group, { link = link, default = true })
end

local namespace = api.nvim_create_namespace('heddle')

local plain_window = {
  number = false,
  relativenumber = false,
  list = false,
  spell = false,
  foldenable = false,
  colorcolumn = '',
  winfixbuf = true,
}

---@class heddle.Key
---@field desc string
---@field action fun()

---@class heddle.PanelSpec
---@field name string
---@field split vim.api.keyset.cmd.mods Where it opens unless the user says otherwise.
---@field window table<string, any> Options of its window.
---@field keys table<string, heddle.Key>

---@class heddle.Panel
---@field private spec heddle.PanelSpec
---@field buf? integer
local Panel = {}
Panel.__index = Panel

---@param spec heddle.PanelSpec
---@return heddle.Panel
function Panel.new(spec)
  return setmetatable({ spec = spec }, Panel)
end

--- Text for 'winbar' that is shown as it is.
---@param text string
---@param group? string
---@return string
function Panel.label(text, group)
  text = text:gsub('%c', ' '):gsub('%%', '%%%%')
  return group and ('%%#%s#%s%%*'):format(group, text) or text
end

function Panel:is_open()
  return self.buf ~= nil and api.nvim_buf_is_loaded(self.buf)
end

--- The buffer that the user means: the current one, or the script behind the panel that the cursor is in.
---@return integer
function Panel.current_script()
  local script = vim.b.heddle_script
  return script and api.nvim_buf_is_valid(script) and script or api.nvim_get_current_buf()
end

---@param script integer The buffer that it tells of.
function Panel:set_script(script)
  vim.b[self.buf].heddle_script = script
end

---@return integer[]
function Panel:windows()
  return self:is_open() and vim.fn.win_findbuf(self.buf) or {}
end

---@private
function Panel:create_buffer()
  self:close()
  local name = 'heddle://' .. self.spec.name
  local restored = vim.fn.bufnr('^' .. name .. '$') -- A session file brings back an empty one.
  if restored ~= -1 then
    api.nvim_buf_delete(restored, { force = true })
  end
  self.buf = api.nvim_create_buf(false, true)
  api.nvim_buf_set_name(self.buf, name)
  vim.bo[self.buf].bufhidden = 'wipe'
  vim.bo[self.buf].undolevels = -1
  vim.bo[self.buf].modifiable = false
  vim.keymap.set('n', 'q', '<Cmd>quit<CR>', { buffer = self.buf, nowait = true, desc = 'Close' })
  for lhs, key in pairs(self.spec.keys) do
    vim.keymap.set('n', lhs, key.action, { buffer = self.buf, desc = key.desc })
  end
end

--- Opens it in this tab page, unless it is there. The cursor stays where it is.
---@param mods? vim.api.keyset.cmd.mods
function Panel:open(mods)
  if not self:is_open() then
    self:create_buffer()
  elseif vim.fn.bufwinid(self.buf) ~= -1 then
    return
  end
  local is_placed = mods and (mods.vertical or mods.horizontal or (mods.split or '') ~= '')
  mods = is_placed and mods or self.spec.split
  local origin = api.nvim_get_current_win()
  vim.cmd.split({ mods = { vertical = mods.vertical, split = mods.split } })
  api.nvim_win_set_buf(0, self.buf)
  for name, value in pairs(vim.tbl_extend('force', plain_window, self.spec.window)) do
    vim.wo[0][0][name] = value
  end
  vim.bo.filetype = 'heddle-' .. self.spec.name
  api.nvim_set_current_win(origin)
end

function Panel:close()
  if self.buf and api.nvim_buf_is_valid(self.buf) then
    api.nvim_buf_delete(self.buf, { force = true })
  end
  self.buf = nil
end

---@param heading string In the form of 'winbar'.
function Panel:set_heading(heading)
  for _, win in ipairs(self:windows()) do
    vim.wo[win][0].winbar = heading
  end
end

--- Replaces the text and removes all marks.
---@param lines string[]
function Panel:set_lines(lines)
  api.nvim_buf_clear_namespace(self.buf, namespace, 0, -1)
  vim.bo[self.buf].modifiable = true
  api.nvim_buf_set_lines(self.buf, 0, -1, false, lines)
  vim.bo[self.buf].modifiable = false
end

---@param row integer From 0.
---@param mark vim.api.keyset.set_extmark
function Panel:mark(row, mark)
  api.nvim_buf_set_extmark(self.buf, namespace, row, 0, mark)
end

return Panel
