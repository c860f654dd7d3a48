--- Calls `use` with the buffer and the argument of a code lens's command.
---@param use fun(buf: integer, argument: table)
local function lens_command(use)
  ---@param command lsp.Command
  return function(command)
    local argument = command.arguments[1] --[[@as table]]
    use(vim.uri_to_bufnr(argument.uri), argument)
  end
end

---@type vim.lsp.Config
return {
  -- Neovim passes over a `cmd` list whose program is missing without a word. A function lets `root_dir` say so.
  cmd = function(dispatchers)
    return vim.lsp.rpc.start({ assert(require('heddle.server').program()), 'lsp' }, dispatchers)
  end,
  root_dir = function(_, start)
    local program, problem = require('heddle.server').program()
    if program then
      start() -- With no folder, `root_markers` decide.
    else
      vim.notify_once(('Heddle: %s; see :checkhealth heddle'):format(problem), vim.log.levels.WARN)
    end
  end,
  root_markers = { 'heddle.toml', 'pyproject.toml', '.git' },
  filetypes = { 'python' },
  handlers = {
    ['heddle/status'] = function(_, status)
      require('heddle.status').receive(status)
    end,
  },
  commands = {
    ['heddle.show'] = lens_command(function(buf, argument)
      require('heddle').show({ buf = buf, stage = argument.stage, position = argument.position })
    end),
    ['heddle.build'] = lens_command(function(buf, argument)
      require('heddle').build({ buf = buf, kernel = argument.kernel })
    end),
    ['heddle.run'] = lens_command(function(buf, argument)
      require('heddle').run({ buf = buf, kernel = argument.kernel })
    end),
  },
}
