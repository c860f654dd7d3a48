--- Tests the plugin against the real server: HEDDLE=PROGRAM nvim --clean -l test/run.lua [PART_OF_A_NAME]
local here = vim.fs.dirname(arg[0])
package.path = here .. '/?.lua;' .. package.path

assert(vim.env.HEDDLE and vim.fn.executable(vim.env.HEDDLE) == 1, 'HEDDLE must name the heddle program')

---@param case heddle.test.Case
local function run(case)
  local editor = require('editor').start(case.setup or {})
  local ok, problem = xpcall(function()
    case.test(editor)
    assert(not editor:messages():find('stack traceback'), 'the editor reported a Lua error')
  end, debug.traceback)
  io.write(ok and 'ok      ' or 'FAILED  ', case.name, '\n')
  if not ok then
    io.write(problem, "\nThe editor's messages: ", select(2, pcall(editor.messages, editor)), '\n')
  end
  io.flush()
  editor:quit()
  return ok
end

local passed, failed = 0, 0
for _, case in ipairs(require('cases')) do
  if case.name:find(arg[1] or '', 1, true) then
    if run(case) then
      passed = passed + 1
    else
      failed = failed + 1
    end
  end
end
io.write(('%d passed and %d failed in Neovim %s\n'):format(passed, failed, tostring(vim.version())))
os.exit((failed == 0 and passed > 0) and 0 or 1)
