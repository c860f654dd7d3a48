--- Finding the program, and the client that serves a buffer.
local M = {}

--- What `scripts/heddle` builds, if the plugin is used from Heddle's source tree.
local function built_program()
  local file = debug.getinfo(1, 'S').source:sub(2)
  return vim.fs.normalize((vim.uv.fs_realpath(file) or file) .. '/../../../../../build/bin/heddle')
end

---@return string? problem Why this Neovim will not do.
function M.version_problem()
  if vim.fn.has('nvim-0.11') == 0 then
    local version = vim.fn.api_info().version
    return ('Neovim 0.11 or later is needed, and this is %d.%d'):format(version.major, version.minor)
  end
end

--- The program that the user named, else `heddle` on $PATH, else the one built beside the plugin.
---@return string? path
---@return string? problem
function M.program()
  local cmd = vim.lsp.config.heddle.cmd
  local named = type(cmd) == 'table' and cmd[1] or require('heddle.options').get().path
  for _, candidate in ipairs(named and { named } or { 'heddle', built_program() }) do
    local path = vim.fn.exepath(vim.fs.normalize(candidate))
    if path ~= '' then
      return path
    end
  end
  return nil, named and ('"%s" is not a program'):format(named) or 'there is no heddle program on $PATH'
end

--- `vim.lsp.is_enabled` came with 0.11.2. Before it, there is no telling.
function M.is_disabled()
  return vim.lsp.is_enabled ~= nil and not vim.lsp.is_enabled('heddle')
end

---@param buf integer
---@return vim.lsp.Client?
function M.client(buf)
  return vim.lsp.get_clients({ name = 'heddle', bufnr = buf })[1]
end

---@param buf integer
---@return string
local function why_unserved(buf)
  local program, problem = M.program()
  if not program then
    return problem .. '; see :checkhealth heddle'
  elseif M.is_disabled() then
    return "the server is not enabled; call vim.lsp.enable('heddle')"
  elseif vim.bo[buf].filetype ~= 'python' or vim.bo[buf].buftype ~= '' then
    return 'this buffer is not a Python file'
  end
  return 'the server is not running; :edit starts it, and :checkhealth heddle may say why it stopped'
end

--- The buffer's client, waiting for one that is starting, as in `nvim +'Heddle show' FILE`. Else it tells the user why
--- there is none.
---@param buf integer
---@return vim.lsp.Client?
function M.require_client(buf)
  local function is_ready()
    return M.client(buf) ~= nil
  end
  if not is_ready() and vim.bo[buf].filetype == 'python' and M.program() and not M.is_disabled() then
    vim.wait(2000, is_ready, 10)
  end
  local client = M.client(buf)
  if not client then
    require('heddle.message').error(why_unserved(buf))
  end
  return client
end

return M
