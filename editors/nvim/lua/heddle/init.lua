--- The plugin's interface. It loads the rest when that is first used. See `:help heddle-lua`.
local M = {}

---@class heddle.ShowOpts
---@field stage? heddle.Stage The default is the last one shown.
---@field buf? integer
---@field position? lsp.Position Shown until the cursor moves.
---@field mods? vim.api.keyset.cmd.mods Where to open the split, as in `:belowright Heddle show`.

---@class heddle.TaskOpts
---@field buf? integer
---@field kernel? string The default is all of the script's kernels.
---@field set? string[] For `run`: values of symbolic sizes and scalar parameters, such as "n=70".

--- Opens the split that shows the program at the cursor.
---@param opts? heddle.ShowOpts
function M.show(opts)
  require('heddle.view').show(opts or {})
end

--- Closes the split and the output.
function M.close()
  require('heddle.view').close()
  require('heddle.task').close()
end

--- Compiles the script's kernels.
---@param opts? heddle.TaskOpts
function M.build(opts)
  require('heddle.task').start('build', opts or {})
end

--- Runs the script's kernels, and compares them with the unscheduled program.
---@param opts? heddle.TaskOpts
function M.run(opts)
  require('heddle.task').start('run', opts or {})
end

--- Ends the build or run that is under way.
function M.stop()
  require('heddle.task').stop()
end

--- For a status line: "Heddle: 2 proved, 1 faulty", or "" if the buffer has no schedules.
---@param buf? integer
---@return string
function M.status(buf)
  return require('heddle.status').text(buf or 0)
end

return M
