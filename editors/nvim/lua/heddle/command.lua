--- `:Heddle` and its completion.
local heddle = require('heddle')
local message = require('heddle.message')
local server = require('heddle.server')

local M = {}

---@class heddle.Subcommand
---@field execute fun(argument: string?, mods: vim.api.keyset.cmd.mods)
---@field choices? fun(): string[] For its argument. Without them it takes none.

local function kernels()
  return require('heddle.task').kernels()
end

---@type table<string, heddle.Subcommand>
local subcommands = {
  show = {
    execute = function(stage, mods)
      heddle.show({ stage = stage, mods = mods })
    end,
    choices = function()
      return require('heddle.options').stages
    end,
  },
  build = {
    execute = function(kernel)
      heddle.build({ kernel = kernel })
    end,
    choices = kernels,
  },
  run = {
    execute = function(kernel)
      heddle.run({ kernel = kernel })
    end,
    choices = kernels,
  },
  stop = { execute = heddle.stop },
  close = { execute = heddle.close },
}
local names = { 'show', 'build', 'run', 'stop', 'close' }

---@param call vim.api.keyset.create_user_command.command_args
function M.execute(call)
  local name = call.fargs[1] or 'show'
  local subcommand = subcommands[name]
  local problem = server.version_problem()
  if problem then
    message.error(problem)
  elseif not subcommand then
    message.error(('unknown command "%s"; the choices are %s'):format(name, table.concat(names, ', ')))
  elseif #call.fargs > (subcommand.choices and 2 or 1) then
    message.error(('%s takes %s'):format(name, subcommand.choices and 'at most one argument' or 'no argument'))
  else
    subcommand.execute(call.fargs[2], call.smods)
  end
end

---@param lead string The word that is being typed.
---@param line string The command line up to the cursor.
---@return string[]
function M.complete(lead, line)
  local before = vim.split(line:sub(1, #line - #lead):match('.*%f[%w]H%a*%s+(.*)') or '', '%s+', { trimempty = true })
  local subcommand = #before == 1 and not server.version_problem() and subcommands[before[1]]
  local choices = #before == 0 and names or subcommand and subcommand.choices and subcommand.choices() or {}
  return vim.tbl_filter(function(choice)
    return vim.startswith(choice, lead)
  end, choices)
end

return M
