--- The user's `vim.g.heddle`. See `:help g:heddle`.
local M = {}

---@alias heddle.Stage 'nest'|'schedule'|'bounds'|'lowered'|'cuda'

---@class heddle.Options
---@field path? string
---@field stage heddle.Stage
---@field output_dir string

--- In the order of compilation.
---@type heddle.Stage[]
M.stages = { 'nest', 'schedule', 'bounds', 'lowered', 'cuda' }

local function is_path(value)
  return type(value) == 'string' and value ~= ''
end

local function is_stage(value)
  return vim.tbl_contains(M.stages, value)
end

local known = {
  path = { accepts = is_path, expected = 'a path' },
  stage = { accepts = is_stage, expected = 'one of ' .. table.concat(M.stages, ', ') },
  output_dir = { accepts = is_path, expected = 'a path' },
}

--- The options, with defaults in place of those that are wrong.
---@return heddle.Options
---@return string[] problems
function M.get()
  local options, problems = { stage = 'nest', output_dir = 'out' }, {}
  local given = vim.g.heddle or {}
  if type(given) ~= 'table' then
    return options, { 'vim.g.heddle must be a table' }
  end
  for name, value in vim.spairs(given) do
    if not known[name] then
      table.insert(problems, ('vim.g.heddle has no option "%s"'):format(name))
    elseif not known[name].accepts(value) then
      table.insert(problems, ('vim.g.heddle.%s must be %s'):format(name, known[name].expected))
    else
      options[name] = value
    end
  end
  return options, problems
end

return M
