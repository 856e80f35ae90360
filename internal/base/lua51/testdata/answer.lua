-- Both lua5.1 and the mended gopher-lua run the cases through the function answer.

local function show(value)
  if type(value) == "string" then
    return '"' .. value:gsub('[%c"\\\128-\255]', function(c) return "\\" .. c:byte() end) .. '"'
  elseif type(value) == "table" then
    local items, keyed = {}, {}
    for i, item in ipairs(value) do items[i] = show(item) end
    for key, item in pairs(value) do
      if not items[key] then keyed[#keyed + 1] = "[" .. show(key) .. "]=" .. show(item) end
    end
    table.sort(keyed)
    for _, pair in ipairs(keyed) do items[#items + 1] = pair end
    return "{" .. table.concat(items, ",") .. "}"
  elseif type(value) == "function" or type(value) == "userdata" then
    return type(value)
  elseif value ~= value then
    return "nan" -- Its sign depends on the processor.
  end
  return tostring(value)
end

local function describe(succeeded, ...)
  if not succeeded then return "error" end -- The wording of errors need not match.
  local shown = {}
  for i = 1, select("#", ...) do shown[i] = show((select(i, ...))) end
  return #shown > 0 and table.concat(shown, ", ") or "nothing"
end

-- answer runs a list of expressions or a chunk, with globals of its own, and describes the results.
function answer(program)
  local chunk = loadstring("return " .. program, "=case") or loadstring(program, "=case")
  if not chunk then return "syntax error" end
  return describe(pcall(setfenv(chunk, setmetatable({}, {__index = _G}))))
end
