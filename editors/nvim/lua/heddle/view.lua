--- The split that shows the program at the cursor.
local api = vim.api
local Panel = require('heddle.panel')
local message = require('heddle.message')
local options = require('heddle.options')
local server = require('heddle.server')

local M = {}

---@class heddle.View
---@field title string
---@field language 'python'|'cuda'|'text'
---@field text string
---@field changed integer[] The lines that the last step changed, from 0.

---@class heddle.Place
---@field buf integer
---@field position lsp.Position
---@field cursor integer[] Where the cursor was then, which is elsewhere if a code lens gave the position.

---@type heddle.Panel
local panel
---@type heddle.Stage?
local stage
---@type heddle.Place
local place
--- The request that awaits its answer. There is one at a time, so a held key never queues work.
---@type { client: vim.lsp.Client, is_stale: boolean }?
local pending
---@type { stage: heddle.Stage?, views: heddle.View[]? }
local shown = {}

---@param language string
local function colour_as(language)
  if vim.b[panel.buf].heddle_language ~= language then
    vim.b[panel.buf].heddle_language = language
    vim.treesitter.stop(panel.buf)
    if not pcall(vim.treesitter.start, panel.buf, language) then
      vim.bo[panel.buf].syntax = language
    end
  end
end

--- Scrolls to the changed rows, unless the first is in sight already.
---@param changed integer[]
local function reveal(changed)
  for _, win in ipairs(#changed > 0 and panel:windows() or {}) do
    api.nvim_win_call(win, function()
      local first = changed[1] + 1
      local is_in_sight = first >= vim.fn.line('w0') and first <= vim.fn.line('w$')
      api.nvim_win_set_cursor(win, { first, 0 })
      if not is_in_sight then
        vim.fn.winrestview({ topline = math.max(1, first - math.floor(api.nvim_win_get_height(win) / 4)) })
      end
    end)
  end
end

---@param title string
local function set_heading(title)
  panel:set_heading((' %s  %%<%s'):format(Panel.label(stage --[[@as string]], 'HeddleTitle'), Panel.label(title)))
end

--- Several views stand one below the other, each under its title.
---@param views heddle.View[]
local function draw(views)
  set_heading(#views == 1 and views[1].title or ('%d programs'):format(#views))
  if vim.deep_equal(shown, { stage = stage, views = views }) then
    return
  end
  if shown.stage ~= stage then
    panel:set_lines({}) -- A place in one stage means nothing in another.
  end
  shown = { stage = stage, views = views }
  local lines, titles, changed = {}, {}, {}
  for index, view in ipairs(views) do
    if #views > 1 then
      vim.list_extend(lines, index > 1 and { '' } or {})
      table.insert(titles, #lines)
      table.insert(lines, (view.language == 'cuda' and '// ' or '# ') .. view.title:gsub('%c', ' '))
    end
    for _, row in ipairs(view.changed) do
      table.insert(changed, #lines + row)
    end
    vim.list_extend(lines, vim.split(view.text:gsub('\n$', ''), '\n'))
  end
  panel:set_lines(lines)
  colour_as(views[1].language)
  for _, row in ipairs(titles) do
    panel:mark(row, { line_hl_group = 'HeddleTitle' })
  end
  for _, row in ipairs(changed) do
    panel:mark(row, { line_hl_group = 'HeddleChanged', sign_text = '▎', sign_hl_group = 'HeddleChangedSign' })
  end
  reveal(changed)
end

---@param text string
local function say(text)
  draw({ { title = '', language = 'text', text = text, changed = {} } })
end

local function refresh()
  if not panel:is_open() then
    return
  end
  local client = server.client(place.buf)
  if not client then
    pending = nil
    return say('The server has left this script.')
  end
  panel:set_script(place.buf)
  if pending and pending.client == client then
    pending.is_stale = true
    return
  end
  local request, asked = { client = client, is_stale = false }, stage
  pending = request
  local params = { textDocument = { uri = vim.uri_from_bufnr(place.buf) }, position = place.position, stage = stage }
  ---@diagnostic disable-next-line: param-type-mismatch
  client:request('heddle/view', params, function(err, result)
    if pending ~= request then
      return
    end
    pending = nil
    -- After ContentModified, the analysis of the newer text brings another request.
    if panel:is_open() and asked == stage and not (err and err.code == vim.lsp.protocol.ErrorCodes.ContentModified) then
      if result and #result.views > 0 then
        draw(result.views)
      else
        say(err and message.of_failure(err) or 'No program here. Move the cursor into a function or a schedule.')
      end
    end
    if request.is_stale then
      refresh()
    end
  end, place.buf)
end

---@param win integer
---@return heddle.Place
local function place_at(win)
  local position = vim.lsp.util.make_position_params(win, 'utf-16').position
  return { buf = api.nvim_win_get_buf(win), position = position, cursor = api.nvim_win_get_cursor(win) }
end

--- Takes the cursor as the place, if it has moved in a buffer that Heddle serves.
---@return boolean has_moved
local function track_cursor()
  local here = server.client(0) and place_at(0)
  if not here or (here.buf == place.buf and vim.deep_equal(here.cursor, place.cursor)) then
    return false
  end
  place = here
  return true
end

--- Typing is followed through the analyses that it causes, so that the server's pace sets the split's.
local function follow()
  local group = api.nvim_create_augroup('heddle.view', {})
  api.nvim_create_autocmd('CursorMoved', {
    group = group,
    callback = function()
      if track_cursor() then
        refresh()
      end
    end,
  })
  api.nvim_create_autocmd('User', {
    group = group,
    pattern = 'HeddleStatus',
    callback = function(event)
      if track_cursor() or event.data.buf == place.buf then
        refresh()
      end
    end,
  })
  api.nvim_create_autocmd('LspDetach', {
    group = group,
    callback = function()
      vim.schedule(function() -- Text may be locked now.
        track_cursor()
        refresh()
      end)
    end,
  })
  api.nvim_create_autocmd('BufUnload', {
    group = group,
    buffer = panel.buf,
    callback = function()
      shown = {}
      api.nvim_del_augroup_by_id(group)
    end,
  })
end

---@param step integer
---@return fun()
local function turn(step)
  return function()
    stage = options.stages[(vim.fn.index(options.stages, stage) + step) % #options.stages + 1]
    refresh()
  end
end

panel = Panel.new({
  name = 'view',
  split = { vertical = true, split = 'belowright' },
  window = { wrap = true, linebreak = true, breakindent = true, breakindentopt = 'shift:4', signcolumn = 'yes:1' },
  keys = {
    ['<Tab>'] = { desc = 'Show the next stage', action = turn(1) },
    ['<S-Tab>'] = { desc = 'Show the stage before', action = turn(-1) },
  },
})

---@param opts heddle.ShowOpts
function M.show(opts)
  if opts.stage and not vim.tbl_contains(options.stages, opts.stage) then
    return message.error(
      ('unknown stage "%s"; the choices are %s'):format(opts.stage, table.concat(options.stages, ', '))
    )
  end
  local buf = opts.buf or Panel.current_script()
  if not server.require_client(buf) then
    return
  end
  stage = opts.stage or stage or options.get().stage
  if opts.position then
    place = { buf = buf, position = opts.position, cursor = api.nvim_win_get_cursor(0) }
  elseif buf == api.nvim_get_current_buf() then
    place = place_at(0)
  elseif not (place and place.buf == buf) then
    local win = vim.fn.bufwinid(buf)
    place = win ~= -1 and place_at(win) or { buf = buf, position = { line = 0, character = 0 }, cursor = {} }
  end
  panel:open(opts.mods)
  follow()
  refresh()
end

function M.close()
  panel:close()
end

return M
