if vim.g.loaded_heddle then
  return
end
vim.g.loaded_heddle = true

vim.api.nvim_create_user_command('Heddle', function(call)
  require('heddle.command').execute(call)
end, {
  nargs = '*',
  bar = true,
  desc = 'Show, build or run the TVM schedule in this buffer',
  complete = function(lead, line, column)
    return require('heddle.command').complete(lead, line:sub(1, column))
  end,
})
