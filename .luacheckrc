std = 'luajit'
max_line_length = 120
read_globals = { 'vim' }
globals = { 'vim.g', 'vim.b', 'vim.bo', 'vim.wo' }
