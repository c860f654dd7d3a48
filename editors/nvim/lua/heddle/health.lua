--- `:checkhealth heddle`
local health = vim.health
local server = require('heddle.server')

local M = {}

local timeout_ms = 30000

local probe = [[
import tvm
from tvm import te

A = te.placeholder((32,), name="A")
B = te.compute((32,), lambda i: A[i] + 1, name="B")
s = te.create_schedule(B.op)
s[B].bind(B.op.axis[0], te.thread_axis("threadIdx.x"))
tvm.build(s, [A, B], "cuda", name="probe")
]]

--- Runs a command to its end.
---@param command string[]
---@return boolean ok
---@return string stdout
---@return string stderr
local function capture(command)
  local has_started, process = pcall(vim.system, command, { text = true, timeout = timeout_ms })
  if not has_started then
    return false, '', tostring(process)
  end
  local result = process:wait()
  return result.code == 0 and result.signal == 0, vim.trim(result.stdout or ''), vim.trim(result.stderr or '')
end

local function check_options()
  for _, problem in ipairs(select(2, require('heddle.options').get())) do
    health.warn(problem, 'See :help g:heddle')
  end
end

---@return string? program If it works.
local function check_program()
  local advice = {
    "Build it: in Heddle's source tree, run `scripts/heddle --version`",
    "Then put build/bin on $PATH, or set `vim.g.heddle = { path = '/path/to/build/bin/heddle' }`",
  }
  local program, problem = server.program()
  if not program then
    return health.error(problem --[[@as string]], advice)
  end
  local ok, version, errors = capture({ program, '--version' })
  if not ok or not vim.startswith(version, 'heddle ') then
    return health.error(vim.trim(('%s does not answer --version as heddle does\n%s'):format(program, errors)), advice)
  end
  health.ok(('%s at %s'):format(version, program))
  return program
end

--- Only the program knows where it looks for NVRTC, so this has it compile a kernel.
---@param program string
local function check_nvrtc(program)
  local folder = vim.fn.tempname()
  vim.fn.mkdir(folder)
  vim.fn.writefile(vim.split(probe, '\n'), folder .. '/probe.py')
  local ok, _, errors = capture({ program, 'build', folder .. '/probe.py', '--arch', 'sm_80', '-o', folder })
  if ok and vim.uv.fs_stat(folder .. '/probe.sm_80.cubin') then
    health.ok('NVRTC compiles a kernel')
  else
    health.warn('NVRTC does not compile a kernel, so :Heddle build writes no PTX or cubin\n' .. errors, {
      "Install a CUDA Toolkit, or run `scripts/setup cuda` in Heddle's source tree",
      'Checking, :Heddle show and the simulator work without it',
    })
  end
  vim.fn.delete(folder, 'rf')
end

---@param client vim.lsp.Client
local function check_client(client)
  local lines = { ('client %d serves %s'):format(client.id, client.root_dir or 'files outside any project') }
  for buf in vim.spairs(client.attached_buffers) do
    local status = vim.b[buf].heddle_status ---@type heddle.Status?
    local name = vim.fn.fnamemodify(vim.api.nvim_buf_get_name(buf), ':~:.')
    table.insert(lines, status and ('%s: %s'):format(name, status.message) or name)
  end
  health.ok(table.concat(lines, '\n'))
  if not client.server_capabilities.executeCommandProvider then
    health.warn('this server gives only diagnostics', 'Build the program from the same source tree as the plugin')
  end
end

local function check_clients()
  local clients = vim.lsp.get_clients({ name = 'heddle' })
  vim.iter(clients):each(check_client)
  if #clients > 0 then
    return
  end
  if server.is_disabled() then
    health.warn('the server is not enabled', "Add `vim.lsp.enable('heddle')` to init.lua")
  else
    health.warn('no server is running', {
      'Open a Python file',
      'If one is open, the server has stopped: see ' .. vim.lsp.log.get_filename(),
    })
  end
end

function M.check()
  health.start('Neovim')
  local problem = server.version_problem()
  if problem then
    return health.error(problem, 'Install a newer Neovim')
  end
  health.ok('version ' .. tostring(vim.version()))
  check_options()

  health.start('Program')
  local program = check_program()
  if program then
    check_nvrtc(program)
  end

  health.start('Language server')
  check_clients()
end

return M
