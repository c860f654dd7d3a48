--- A second Neovim with only the plugin, in a folder of its own. It is driven by keys, so events come as for a user.
local M = {}

M.plugin = vim.fs.dirname(vim.fs.dirname(vim.fs.abspath(debug.getinfo(1, 'S').source:sub(2))))

--- Only a failing test waits this long.
local patience_ms = 60000

---@class heddle.test.Editor
---@field folder string
---@field private channel integer
local Editor = {}
Editor.__index = Editor

---@class heddle.test.Setup
---@field options? table Added to `vim.g.heddle`.
---@field env? table<string, string>
---@field is_disabled? boolean

---@param setup heddle.test.Setup
---@return heddle.test.Editor
function M.start(setup)
  local folder = vim.fn.tempname()
  vim.fn.mkdir(folder)
  local options = vim.tbl_extend('force', { path = vim.env.HEDDLE }, setup.options or {})
  vim.fn.writefile(
    vim.split(
      table.concat({
        ('vim.opt.runtimepath:append(%q)'):format(M.plugin),
        'vim.o.columns, vim.o.lines, vim.o.swapfile = 160, 40, false',
        'vim.g.heddle = ' .. vim.inspect(options),
        setup.is_disabled and '' or "vim.lsp.enable('heddle')",
      }, '\n'),
      '\n'
    ),
    folder .. '/init.lua'
  )
  local channel = vim.fn.jobstart({ vim.v.progpath, '--clean', '-u', 'init.lua', '--embed', '--headless' }, {
    rpc = true,
    cwd = folder,
    env = vim.tbl_extend('force', { XDG_STATE_HOME = folder, XDG_CACHE_HOME = folder }, setup.env or {}),
  })
  return setmetatable({ folder = folder, channel = channel }, Editor)
end

function Editor:quit()
  vim.rpcnotify(self.channel, 'nvim_command', 'quitall!')
  if vim.fn.jobwait({ self.channel }, patience_ms)[1] == -1 then
    vim.fn.jobstop(self.channel)
  end
end

--- Calls the function over there. It cannot use the locals around it.
---@param fn function
---@return any
function Editor:call(fn, ...)
  local mode = vim.rpcrequest(self.channel, 'nvim_get_mode') --[[@as vim.api.keyset.get_mode]]
  assert(not mode.blocking, 'the editor waits for a key')
  local code = 'local code = ... return loadstring(code)(select(2, ...))'
  local result = vim.rpcrequest(self.channel, 'nvim_exec_lua', code, { string.dump(fn), ... })
  return result ~= vim.NIL and result or nil
end

---@param keys string
function Editor:press(keys)
  vim.rpcrequest(self.channel, 'nvim_input', keys)
end

--- Waits until `is_right` accepts what `look` returns, and returns that.
---@generic T
---@param what string
---@param look fun(): T
---@param is_right fun(seen: T): any
---@return T
function M.await(what, look, is_right)
  local seen
  local deadline = vim.uv.hrtime() + patience_ms * 1e6
  repeat
    seen = look()
    if seen ~= nil and is_right(seen) then
      return seen
    end
    vim.wait(20)
  until vim.uv.hrtime() > deadline
  error(('waited in vain for %s; last saw %s'):format(what, vim.inspect(seen)), 2)
end

--- Waits until the function returns `expected` over there.
---@param what string
---@param expected any
---@param fn function
function Editor:await(what, expected, fn, ...)
  local arguments = { ... }
  M.await(what, function()
    return self:call(fn, unpack(arguments))
  end, function(seen)
    return vim.deep_equal(seen, expected)
  end)
end

---@class heddle.test.Window
---@field text string
---@field heading string
---@field changed string The lines that are marked.

--- Waits until a window of that filetype, or "float", matches the Lua patterns that are given for its fields.
---@param filetype string
---@param patterns table<string, string>
---@return heddle.test.Window
function Editor:await_window(filetype, patterns)
  local function read(wanted)
    for _, win in ipairs(vim.api.nvim_tabpage_list_wins(0)) do
      local buf = vim.api.nvim_win_get_buf(win)
      if wanted == (vim.fn.win_gettype(win) == 'popup' and 'float' or vim.bo[buf].filetype) then
        local lines, changed = vim.api.nvim_buf_get_lines(buf, 0, -1, false), {}
        for _, mark in ipairs(vim.api.nvim_buf_get_extmarks(buf, -1, 0, -1, { details = true })) do
          table.insert(changed, mark[4].line_hl_group == 'HeddleChanged' and lines[mark[2] + 1] .. '\n' or '')
        end
        local heading = vim.api.nvim_eval_statusline(vim.wo[win].winbar, { winid = win, maxwidth = 200 }).str
        return { text = table.concat(lines, '\n'), heading = heading, changed = table.concat(changed) }
      end
    end
  end
  return M.await(('%s with %s'):format(filetype, vim.inspect(patterns)), function()
    return self:call(read, filetype)
  end, function(window)
    return vim.iter(patterns):all(function(field, pattern)
      return window[field]:find(pattern) ~= nil
    end)
  end)
end

---@return string
function Editor:messages()
  return self:call(function()
    return vim.fn.execute('messages')
  end)
end

---@param text string
function Editor:await_message(text)
  M.await(text, function()
    return self:messages()
  end, function(messages)
    return messages:find(text, 1, true)
  end)
end

---@param text string
function Editor:await_status(text)
  self:await('the status', text, function()
    return require('heddle').status()
  end)
end

--- Opens a copy of one of test/scripts.
---@param name string
function Editor:open(name)
  assert(vim.uv.fs_copyfile(vim.fs.joinpath(M.plugin, 'test/scripts', name), vim.fs.joinpath(self.folder, name)))
  self:press((':edit %s<CR>'):format(name))
end

return M
