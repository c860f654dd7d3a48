--- `:Heddle` and its completion.
local heddle = require('heddle')
local message = require('heddle.message')
local server = require('heddle.server')

local M = {}

---@class heddle.Subcommand
---@field execute fun(argument: string?, call: { mods: vim.api.keyset.cmd.mods, values: string[] })
---@field choices? fun(): string[] For its argument. Without them it takes none.
---@field takes_values? boolean Any number of NAME=VALUE.
---@field usage string

local function kernels()
  return require('heddle.task').kernels()
end

---@type table<string, heddle.Subcommand>
local subcommands = {
  show = {
    usage = 'show [stage]',
    execute = function(stage, call)
      heddle.show({ stage = stage, mods = call.mods })
    end,
    choices = function()
      return require('heddle.options').stages
    end,
  },
  build = {
    usage = 'build [kernel]',
    execute = function(kernel)
      heddle.build({ kernel = kernel })
    end,
    choices = kernels,
  },
  run = {
    usage = 'run [kernel] [name=value ...]',
    execute = function(kernel, call)
      heddle.run({ kernel = kernel, set = call.values })
    end,
    choices = kernels,
    takes_values = true,
  },
  stop = { usage = 'stop', execute = heddle.stop },
  close = { usage = 'close', execute = heddle.close },
}
local names = { 'show', 'build', 'run', 'stop', 'close' }

---@param call vim.api.keyset.create_user_command.command_args
function M.execute(call)
  local problem = server.version_problem()
  if problem then
    return message.error(problem)
  end
  local name = call.fargs[1] or 'show'
  local subcommand = subcommands[name]
  if not subcommand then
    return message.error(('unknown command "%s"; the choices are %s'):format(name, table.concat(names, ', ')))
  end
  local arguments, values = {}, {}
  for _, word in ipairs(vim.list_slice(call.fargs, 2)) do
    table.insert(subcommand.takes_values and word:find('=') and values or arguments, word)
  end
  if #arguments > (subcommand.choices and 1 or 0) then
    return message.error('too many arguments; the usage is :Heddle ' .. subcommand.usage)
  end
  subcommand.execute(arguments[1], { mods = call.smods, values = values })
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
