-- Prints the enabled language server configurations as one line of JSON. Run by nvim.py.

local function plain(value)
  if type(value) ~= "table" then
    return (type(value) ~= "function" and type(value) ~= "userdata") and value or nil
  end
  local copy = {}
  for key, item in pairs(value) do
    if item == false then copy[key] = false else copy[key] = plain(item) end
  end
  return copy
end

-- Plugin managers set servers up only when a file is opened.
pcall(vim.cmd, "silent! doautocmd BufReadPre")

local known = vim.split(vim.env.MM_SUFFIXES, " ")
local found = {}
for name in pairs(vim.lsp._enabled_configs) do
  local config = vim.lsp.config[name] or {}
  local filetypes, suffixes = config.filetypes or {}, {}
  local candidates = vim.list_extend(vim.tbl_map(function(filetype) return "." .. filetype end, filetypes), known)
  for _, suffix in ipairs(candidates) do
    if vim.list_contains(filetypes, vim.filetype.match({ filename = "a" .. suffix, contents = { "" } })) then
      table.insert(suffixes, suffix)
    end
  end
  found[name] = plain({
    cmd = config.cmd,
    cmd_env = config.cmd_env,
    suffixes = suffixes,
    root_markers = config.root_markers,
    settings = config.settings,
    init_options = config.init_options,
  })
end
io.stdout:write("\nMM:" .. vim.json.encode(found) .. "\n")
