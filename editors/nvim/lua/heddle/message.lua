local M = {}

---@param text string
function M.error(text)
  vim.notify('Heddle: ' .. text, vim.log.levels.ERROR)
end

---@param text string
function M.warn(text)
  vim.notify('Heddle: ' .. text, vim.log.levels.WARN)
end

--- What to tell the user of a request that failed.
---@param err lsp.ResponseError
---@return string
function M.of_failure(err)
  if err.code == vim.lsp.protocol.ErrorCodes.MethodNotFound then
    return 'this heddle program is older than the plugin; build it again'
  end
  return err.message
end

return M
