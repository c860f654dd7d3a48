--- Building and running, one at a time, with the progress and the output in a split.
local api = vim.api
local Panel = require('heddle.panel')
local message = require('heddle.message')
local server = require('heddle.server')

local M = {}

---@class heddle.Task
---@field title string
---@field buf integer
---@field client vim.lsp.Client
---@field request? integer
---@field is_over? boolean

local max_height = 12

--- What starts a line of the output, and its colour.
local labels = {
  ['^error[^:]*:'] = 'HeddleError',
  ['^heddle: error:'] = 'HeddleError',
  ['^warning[^:]*:'] = 'HeddleWarning',
  ['^heddle: warning:'] = 'HeddleWarning',
  ['^heddle: note:'] = 'HeddleNote',
  ['^note:'] = 'HeddleNote',
  ['^help:'] = 'HeddleNote',
  ['^witness:'] = 'HeddleNote',
}

---@type heddle.Task?
local task
local started = 0

--- Opens the first file that the cursor's line names, in the window that the user came from.
local function go_to_file()
  local folders = { '', vim.fs.dirname(api.nvim_buf_get_name(assert(task).buf)) .. '/' }
  local text = api.nvim_get_current_line()
  local path, line = text:match('%-%-> (.-):(%d+)')
  if not path then
    path, line = text:match('.*%((.-):(%d+)%)')
  end
  path = path or text:match('^%s*wrote (.+)')
  for _, folder in ipairs(path and folders or {}) do
    if vim.fn.filereadable(folder .. path) == 1 then
      local start = { line = (tonumber(line) or 1) - 1, character = 0 }
      vim.cmd.wincmd('p')
      if vim.wo.winfixbuf then
        vim.cmd.wincmd('t')
      end
      local location =
        { uri = vim.uri_from_fname(vim.fs.abspath(folder .. path)), range = { start = start, ['end'] = start } }
      vim.lsp.util.show_document(location, 'utf-16', { reuse_win = true })
      return
    end
  end
end

local panel = Panel.new({
  name = 'output',
  split = { split = 'botright' },
  window = { wrap = true, linebreak = true, breakindent = true, signcolumn = 'no', winfixheight = true },
  keys = {
    ['<CR>'] = { desc = 'Open the file that this line names', action = go_to_file },
    ['<C-c>'] = {
      desc = 'Stop',
      action = function()
        M.stop()
      end,
    },
  },
})

---@param state string
---@param group? string
local function set_heading(state, group)
  panel:set_heading((' %s  %%<%s'):format(Panel.label(assert(task).title, 'HeddleTitle'), Panel.label(state, group)))
end

---@param output string
local function draw(output)
  local lines = vim.split(output, '\n', { trimempty = true })
  panel:set_lines(lines)
  for index, line in ipairs(lines) do
    for pattern, group in pairs(labels) do
      local label = line:match(pattern)
      if label then
        panel:mark(index - 1, { end_col = #label, hl_group = group })
      end
    end
  end
  for _, win in ipairs(panel:windows()) do
    if vim.fn.winlayout(api.nvim_tabpage_get_number(api.nvim_win_get_tabpage(win)))[1] == 'col' then
      api.nvim_win_set_height(win, math.min(api.nvim_win_text_height(win, {}).all + 1, max_height))
    end
  end
end

--- The user may be anywhere by now, so a split that they closed stays closed.
---@param state string
---@param ok boolean
---@param output string
local function finish(state, ok, output)
  assert(task).is_over = true
  api.nvim_del_augroup_by_name('heddle.task')
  if panel:is_open() then
    set_heading(state, ok and 'HeddleOk' or 'HeddleError')
    draw(output)
  else
    local level = ok and vim.log.levels.INFO or vim.log.levels.ERROR
    vim.notify(('Heddle: %s: %s'):format(assert(task).title, state), level)
  end
end

---@param client vim.lsp.Client
---@param token string
local function watch(client, token)
  local group = api.nvim_create_augroup('heddle.task', {})
  api.nvim_create_autocmd('LspProgress', {
    group = group,
    callback = function(event)
      local progress = event.data.params
      if progress.token == token and progress.value.kind ~= 'end' and progress.value.message then
        set_heading(progress.value.message .. '…')
      end
    end,
  })
  api.nvim_create_autocmd('LspDetach', {
    group = group,
    callback = function(event)
      if event.data.client_id == client.id and client:is_stopped() then
        finish('failed', false, 'The server has stopped.')
      end
    end,
  })
end

local function cancel()
  if task and not task.is_over and task.request then
    task.client:cancel_request(task.request)
    return true
  end
  return false
end

--- The output is the command line's, whose advice names its options.
---@param output string
---@return string
local function in_editor_terms(output)
  return (output:gsub('give %-%-set (%S+=VALUE)', 'use :Heddle run %1'))
end

---@param client vim.lsp.Client
---@param buf integer
---@return string
local function output_dir(client, buf)
  local folder = vim.fs.normalize(require('heddle.options').get().output_dir)
  local base = client.root_dir or vim.fs.dirname(api.nvim_buf_get_name(buf))
  return vim.fn.isabsolutepath(folder) == 1 and folder or vim.fs.joinpath(base, folder)
end

--- Replaces the task that is under way, if any.
---@param verb 'build'|'run'
---@param opts heddle.TaskOpts
function M.start(verb, opts)
  local buf = opts.buf or Panel.current_script()
  local client = server.require_client(buf)
  if not client then
    return
  end
  cancel()
  local name = vim.fs.basename(api.nvim_buf_get_name(buf))
  local this = { title = ('%s %s'):format(verb, opts.kernel or name), buf = buf, client = client }
  task = this
  panel:open()
  panel:set_script(buf)
  set_heading('working…')
  draw('')

  started = started + 1
  local token = 'heddle-' .. started
  watch(client, token)
  local argument = { uri = vim.uri_from_bufnr(buf), kernel = opts.kernel, set = opts.set }
  argument.outputDir = verb == 'build' and output_dir(client, buf) or nil
  local params = { command = 'heddle.server.' .. verb, arguments = { argument }, workDoneToken = token }
  this.request = select(
    2,
    client:request('workspace/executeCommand', params, function(err, result)
      if task ~= this or this.is_over then
        return
      end
      local ok = not err and result.ok
      finish(ok and 'done' or 'failed', ok, err and message.of_failure(err) or in_editor_terms(result.output))
    end, buf)
  )
end

function M.stop()
  if cancel() then
    finish('stopped', false, '')
  else
    message.warn('nothing is being built or run')
  end
end

function M.close()
  panel:close()
end

--- The names of the script's kernels, as its code lenses give them.
---@return string[]
function M.kernels()
  local buf = Panel.current_script()
  local client = server.client(buf)
  local params = { textDocument = { uri = vim.uri_from_bufnr(buf) } }
  local answer = client and client:request_sync('textDocument/codeLens', params, 1000, buf)
  local names = {}
  for _, lens in ipairs(answer and answer.result or {}) do
    local name = vim.tbl_get(lens, 'command', 'arguments', 1, 'kernel')
    if name and not vim.tbl_contains(names, name) then
      table.insert(names, name)
    end
  end
  return names
end

return M
