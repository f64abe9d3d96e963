-- Lua's training input: a small expression compiler, trees, text statistics,
-- matrices and generators.  It shares no code with test.lua.

local seed = 1
local function random(limit)
  seed = (seed * 1103515245 + 12345) % 2147483648
  return seed // 256 % limit + 1
end

local function expression(depth)
  if depth == 0 then
    return random(3) == 1 and "x" or tostring(random(99))
  end
  local operator = ("+-*"):sub(random(3)):sub(1, 1)
  return "(" .. expression(depth - 1) .. " " .. operator .. " "
    .. expression(random(depth) - 1) .. ")"
end

local function compile(text)
  local tokens, position = {}, 0
  for token in text:gsub("[()]", " %0 "):gmatch("%S+") do
    tokens[#tokens + 1] = token
  end
  local function take()
    position = position + 1
    return tokens[position]
  end
  local function term()
    local token = take()
    if token == "x" then return function(x) return x end end
    if token ~= "(" then
      local value = tonumber(token)
      return function() return value end
    end
    local left, operator, right = term(), take(), term()
    take()
    if operator == "+" then return function(x) return left(x) + right(x) end end
    if operator == "-" then return function(x) return left(x) - right(x) end end
    return function(x) return left(x) * right(x) % 10007 end
  end
  return term()
end

local function expressions()
  local sum = 0
  for _ = 1, 150 do
    local text = expression(7)
    local ours, luas = compile(text), load("local x = ... return " .. text)
    for x = 1, 40 do sum = sum + ours(x) + luas(x) % 7 end
  end
  return sum
end

local Tree = {}
Tree.__index = Tree

function Tree.new(key)
  return setmetatable({key = key, count = 1}, Tree)
end

function Tree:insert(key)
  if key == self.key then
    self.count = self.count + 1
    return
  end
  local side = key < self.key and "left" or "right"
  if self[side] then self[side]:insert(key) else self[side] = Tree.new(key) end
end

function Tree:walk()
  if self.left then self.left:walk() end
  coroutine.yield(self.key, self.count)
  if self.right then self.right:walk() end
end

local function trees()
  local sum = 0
  for _ = 1, 4 do
    local root = Tree.new(2500)
    for _ = 1, 3000 do root:insert(random(5000)) end
    for key, count in coroutine.wrap(function() root:walk() end) do
      sum = sum + key * count
    end
  end
  return sum
end

local function words()
  local pieces, counts, ranking = {}, {}, {}
  for i = 1, 12000 do
    pieces[i] = string.char(96 + random(20), 96 + random(6), 96 + random(12))
      .. string.rep("s", random(2) - 1)
  end
  for word in table.concat(pieces, " "):upper():gmatch("%a+") do
    counts[word] = (counts[word] or 0) + 1
  end
  for word, count in pairs(counts) do
    table.insert(ranking, string.format("%05d %s", count, word))
  end
  table.sort(ranking, function(a, b) return a > b end)
  return ranking[1]
end

local function matrices()
  local size, a, trace = 50, {}, 0
  for i = 1, size do
    a[i] = {}
    for j = 1, size do a[i][j] = random(1000) / 8 end
  end
  for i, row in ipairs(a) do
    for j = 1, size do
      local cell = 0.0
      for k = 1, size do cell = cell + row[k] * a[k][j] end
      trace = math.max(trace, math.floor(cell) + i)
    end
  end
  return trace
end

for _ = 1, tonumber(arg[1]) do
  print(expressions(), trees(), words(), matrices())
end
