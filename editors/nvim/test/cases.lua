local plugin = require('editor').plugin

---@class heddle.test.Case
---@field name string
---@field setup? heddle.test.Setup
---@field test fun(editor: heddle.test.Editor)

local function equal(actual, expected)
  if not vim.deep_equal(actual, expected) then
    error(('expected %s, got %s'):format(vim.inspect(expected), vim.inspect(actual)), 2)
  end
end

local function errors()
  return vim.tbl_map(function(diagnostic)
    return ('%d: %s'):format(diagnostic.lnum + 1, diagnostic.code)
  end, vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR }))
end

local function filetypes()
  return vim.tbl_map(function(win)
    return vim.bo[vim.api.nvim_win_get_buf(win)].filetype
  end, vim.api.nvim_tabpage_list_wins(0))
end

local function completions(line)
  return vim.fn.getcompletion(line, 'cmdline')
end

---@param editor heddle.test.Editor
local function open_scale(editor)
  editor:open('scale.py')
  editor:await_status('Heddle: 1 proved')
end

--- Runs the code lens that carries the command.
---@param editor heddle.test.Editor
local function run_lens(editor, command, stage)
  editor:call(function(name, wanted)
    local client = vim.lsp.get_clients({ name = 'heddle' })[1]
    local answer = client:request_sync('textDocument/codeLens', { textDocument = { uri = vim.uri_from_bufnr(0) } }, 6e4)
    client:exec_cmd(vim.iter(assert(answer).result):find(function(lens)
      return lens.command.command == name and lens.command.arguments[1].stage == wanted
    end).command)
  end, command, stage)
end

---@type heddle.test.Case[]
return {
  {
    name = 'start-up only defines the command',
    setup = { is_disabled = true },
    test = function(editor)
      editor:await('the command and no modules', { 2, {} }, function()
        local modules = vim.tbl_filter(function(name)
          return name:find('^heddle') or name:find('^vim.lsp')
        end, vim.tbl_keys(package.loaded))
        return { vim.fn.exists(':Heddle'), modules }
      end)
    end,
  },
  {
    name = 'a fault is shown, and its fix clears it',
    test = function(editor)
      open_scale(editor)
      editor:press('14GI_ = "😀"; <Esc>/double<CR>lxp')
      editor:await('the diagnostic', { '14: unknown-block' }, errors)
      editor:await_status('Heddle: 1 faulty')
      editor:call(function()
        vim.lsp.buf.code_action({
          apply = true,
          filter = function(action)
            return action.title:find('"double"') ~= nil
          end,
        })
      end)
      editor:await('no diagnostic', {}, errors)
      editor:await_status('Heddle: 1 proved')
      equal(
        editor:call(function()
          return vim.fn.getline(14)
        end),
        '_ = "😀"; (i,) = sch.get_loops(sch.get_sblock("double"))'
      )
    end,
  },
  {
    name = 'hover gives the extent of a loop',
    test = function(editor)
      open_scale(editor)
      editor:press('/(inner<CR>lK')
      editor:await_window('float', { text = '128' })
    end,
  },
  {
    name = 'the split follows the cursor and the edits',
    test = function(editor)
      open_scale(editor)
      editor:press('13G:Heddle show<CR>')
      editor:await_window('heddle-view', { heading = 'nest.*before any step', text = '1024', changed = '^$' })
      editor:press('jj')
      local split = editor:await_window('heddle-view', { heading = 'split', changed = '128' })
      assert(not split.text:find('blockIdx'), split.text)
      editor:press('jj')
      local bind = editor:await_window('heddle-view', { heading = 'bind', changed = 'threadIdx.x' })
      assert(bind.text:find('blockIdx.x') and not bind.changed:find('blockIdx.x'), bind.changed)
      editor:press('?128<CR>cw256<Esc>')
      editor:await_window('heddle-view', { heading = 'split', changed = '256' })
    end,
  },
  {
    name = 'the split shows each stage, and closes',
    setup = { options = { stage = 'schedule' } },
    test = function(editor)
      open_scale(editor)
      editor:press('G:Heddle<CR>')
      editor:await_window('heddle-view', { heading = 'schedule', text = 'T.prim_func' })
      editor:press(':Heddle show cuda<CR>')
      editor:await_window('heddle-view', { heading = 'cuda', text = '__global__' })
      editor:await('one split, to the right', { 'python', 'heddle-view' }, filetypes)
      editor:press('<C-w>l<S-Tab>')
      editor:await_window('heddle-view', { heading = 'lowered', text = 'threadIdx' })
      editor:press('<S-Tab>')
      editor:await_window('heddle-view', { heading = 'bounds' })
      editor:press('qkk')
      editor:await('no split', { 'python' }, filetypes)
      editor:press(':topleft Heddle show nest<CR>')
      editor:await_window('heddle-view', { changed = 'blockIdx.x' })
      editor:await('a split above', { 'heddle-view', 'python' }, filetypes)
      editor:press(':Heddle close<CR>')
      editor:await('no split', { 'python' }, filetypes)
    end,
  },
  {
    name = 'build writes the kernel of the unsaved text',
    setup = { options = { output_dir = 'made' } },
    test = function(editor)
      open_scale(editor)
      editor:press(':%s/scale/twice/<CR>:Heddle build<CR>')
      editor:await_window('heddle-output', { heading = 'build scale.py  done', text = 'wrote %S*made/twice.cu' })
      editor:press('<C-w>j/twice.cu<CR><CR>')
      editor:await_window('cuda', { text = '__global__.*twice' })
    end,
  },
  {
    name = 'run reports a match, and then a fault',
    test = function(editor)
      open_scale(editor)
      editor:press(':Heddle run scale<CR>')
      editor:await_window('heddle-output', { heading = 'run scale  done', text = 'matches the unscheduled program' })
      editor:press(':14s/double/triple/<CR>gg:Heddle run<CR>')
      editor:await_window('heddle-output', { heading = 'failed', text = 'error%[unknown%-block%]' })
      editor:press('<C-w>j/--><CR><CR>')
      editor:await('the faulty line', { 'scale.py', 14 }, function()
        return { vim.fn.expand('%:t'), vim.fn.line('.') }
      end)
    end,
  },
  {
    name = 'run takes symbolic sizes',
    test = function(editor)
      editor:open('rows.py')
      editor:await_status('Heddle: 1 proved')
      editor:press(':Heddle run<CR>')
      editor:await_window('heddle-output', { heading = 'failed', text = 'needs a value for "n".*:Heddle run n=' })
      editor:press(':Heddle run n=70<CR>')
      editor:await_window('heddle-output', { heading = 'done', text = '70 elements' })
    end,
  },
  {
    name = 'a run can be stopped, and ends with the server',
    test = function(editor)
      open_scale(editor)
      editor:press(':Heddle run | Heddle stop<CR>')
      editor:await_window('heddle-output', { heading = 'stopped' })
      editor:press(':Heddle stop<CR>')
      editor:await_message('nothing is being built or run')
      editor:press(':Heddle run<CR>')
      editor:await_window('heddle-output', { heading = 'done' })
      editor:press(':Heddle run | lua vim.lsp.get_clients()[1]:stop(true)<CR>')
      editor:await_window('heddle-output', { heading = 'failed', text = 'The server has stopped' })
    end,
  },
  {
    name = 'code lenses show, build and run',
    test = function(editor)
      open_scale(editor)
      run_lens(editor, 'heddle.show', 'cuda')
      editor:await_window('heddle-view', { text = '__global__' })
      run_lens(editor, 'heddle.build')
      editor:await_window('heddle-output', { heading = 'build.*done', text = 'out/scale.cu' })
      run_lens(editor, 'heddle.run')
      editor:await_window('heddle-output', { heading = 'run.*done', text = 'matches' })
    end,
  },
  {
    name = 'commands, stages and kernels are completed',
    test = function(editor)
      open_scale(editor)
      equal(editor:call(completions, 'Heddle s'), { 'show', 'stop' })
      equal(editor:call(completions, 'vertical Hed show c'), { 'cuda' })
      equal(editor:call(completions, 'Heddle show cuda '), {})
      equal(editor:call(completions, 'Heddle run '), { 'scale' })
    end,
  },
  {
    name = 'the status tells partial from proved, and goes with the server',
    test = function(editor)
      open_scale(editor)
      editor:press(':15s/128/int(input())/<CR>:Heddle show<CR>')
      editor:await_status('Heddle: 1 partly checked')
      editor:press(':lua vim.lsp.get_clients()[1]:stop()<CR>')
      editor:await_status('')
      editor:await_window('heddle-view', { text = 'The server has left' })
      editor:press(':edit!<CR>')
      editor:await_status('Heddle: 1 proved')
      editor:await_window('heddle-view', { text = '128' })
    end,
  },
  {
    name = 'the split goes along to another script, and outlives both',
    test = function(editor)
      open_scale(editor)
      editor:press('G:Heddle show<CR>:write other.py | split other.py<CR>:%s/double/other/<CR>')
      editor:await_window('heddle-view', { text = 'other' })
      editor:press(':bwipeout!<CR>')
      editor:await_window('heddle-view', { text = 'double' })
      editor:press(':enew | bwipeout scale.py<CR>')
      editor:await_window('heddle-view', { text = 'The server has left' })
      editor:press('<C-w>l<Tab>:Heddle run<CR>')
      editor:await_message('this buffer is not a Python file')
    end,
  },
  {
    name = 'settings reach the server',
    test = function(editor)
      editor:call(function()
        vim.lsp.config('heddle', { settings = { heddle = { ['tvm-version'] = '0.19' } } })
      end)
      editor:open('scale.py')
      editor:await('an error, since 0.19 spells things otherwise', true, function()
        return #vim.diagnostic.get(0, { severity = vim.diagnostic.severity.ERROR }) > 0
      end)
    end,
  },
  {
    name = 'mistakes get a message',
    setup = { is_disabled = true },
    test = function(editor)
      for _, mistake in ipairs({
        { 'Heddle shew', 'unknown command "shew"; the choices are show, build' },
        { 'Heddle show ptx', 'unknown stage "ptx"; the choices are nest, schedule' },
        { 'Heddle run a b', 'too many arguments; the usage is :Heddle run [kernel]' },
        { 'Heddle show', "call vim.lsp.enable('heddle')" },
        { "call v:lua.vim.lsp.enable('heddle') | Heddle build", 'this buffer is not a Python file' },
      }) do
        editor:press((':%s<CR>'):format(mistake[1]))
        editor:await_message(mistake[2])
      end
    end,
  },
  {
    name = 'a missing program is named',
    setup = { options = { path = '/nowhere/heddle', stag = 'cuda' } },
    test = function(editor)
      editor:open('scale.py')
      editor:await_message('"/nowhere/heddle" is not a program; see :checkhealth heddle')
      editor:press(':checkhealth heddle<CR>')
      editor:await_window('checkhealth', { text = 'no option "stag".*ERROR "/nowhere/heddle".*scripts/heddle' })
    end,
  },
  {
    name = 'checkhealth finds all well',
    test = function(editor)
      open_scale(editor)
      editor:press(':checkhealth heddle<CR>')
      local report = editor:await_window('checkhealth', { text = 'OK heddle %d.*OK NVRTC.*OK client.*scale.py' })
      assert(not report.text:find('WARNING') and not report.text:find('ERROR'), report.text)
    end,
  },
  {
    name = 'checkhealth misses NVRTC',
    setup = { env = { HEDDLE_CUDA_HOME = '/nowhere' } },
    test = function(editor)
      editor:press(':checkhealth heddle<CR>')
      editor:await_window('checkhealth', { text = 'WARNING NVRTC.*/nowhere.*WARNING no server is running' })
    end,
  },
  {
    name = 'the help has current tags, and its links lead somewhere',
    test = function(editor)
      local help = vim.fn.readfile(plugin .. '/doc/heddle.txt')
      vim.fn.writefile(help, editor.folder .. '/heddle.txt')
      vim.cmd.helptags(vim.fn.fnameescape(editor.folder))
      equal(vim.fn.readfile(plugin .. '/doc/tags'), vim.fn.readfile(editor.folder .. '/tags'))
      for link in table.concat(help, '\n'):gmatch('|(%S-)|') do
        editor:call(function(tag)
          vim.cmd.help(tag)
          assert(vim.fn.getline('.'):find('*' .. tag .. '*', 1, true), 'no tag ' .. tag)
        end, link)
      end
    end,
  },
}
