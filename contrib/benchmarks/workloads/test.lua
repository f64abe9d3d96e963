-- Lua's test input: a serializer, shortest paths, a queueing simulation, edit
-- distances and a log report.  It shares no code with train.lua.

local state = 88172645463325252
local function pick(n)
  state = state ~ (state << 13)
  state = state ~ (state >> 7)
  state = state ~ (state << 17)
  return (state >> 16) % n + 1
end

local function serialize(value, out)
  if type(value) ~= "table" then
    out[#out + 1] = type(value) == "string" and ("%q"):format(value)
      or tostring(value)
    return out
  end
  local keys = {}
  for key in pairs(value) do keys[#keys + 1] = key end
  table.sort(keys)
  out[#out + 1] = "{"
  for _, key in ipairs(keys) do
    out[#out + 1] = key .. "="
    serialize(value[key], out)
    out[#out + 1] = ","
  end
  out[#out + 1] = "}"
  return out
end

local function settings(depth)
  local node = {enabled = pick(2) == 1, name = "node" .. pick(500)}
  for _ = 1, pick(5) do
    node["k" .. pick(40)] = depth > 0 and settings(depth - 1) or pick(100000)
  end
  return node
end

local function round_trips()
  local length = 0
  for _ = 1, 25 do
    local text = table.concat(serialize(settings(3), {}))
    assert(table.concat(serialize(load("return " .. text)(), {})) == text)
    length = length + #text
  end
  return length
end

local Heap = {}
Heap.__index = Heap

function Heap:push(cost, item)
  local i = #self + 1
  while i > 1 and self[i // 2].cost > cost do
    self[i] = self[i // 2]
    i = i // 2
  end
  self[i] = {cost = cost, item = item}
end

function Heap:pop()
  local top, last, i = self[1], table.remove(self), 1
  local size = #self
  while 2 * i <= size do
    local child = 2 * i
    if child < size and self[child + 1].cost < self[child].cost then
      child = child + 1
    end
    if last.cost <= self[child].cost then break end
    self[i], i = self[child], child
  end
  if size > 0 then self[i] = last end
  return top.cost, top.item
end

local function shortest_paths()
  local count, roads, distance, total = 3000, {}, {}, 0
  for town = 1, count do
    roads[town] = {}
    for i = 1, 4 do roads[town][i] = {to = pick(count), length = pick(90)} end
  end
  local queue = setmetatable({}, Heap)
  queue:push(0, 1)
  while #queue > 0 do
    local cost, town = queue:pop()
    if not distance[town] then
      distance[town], total = cost, total + cost
      for _, road in ipairs(roads[town]) do
        if not distance[road.to] then queue:push(cost + road.length, road.to) end
      end
    end
  end
  return total
end

local function simulation()
  local agenda, served, now = setmetatable({}, Heap), 0, 0
  for _ = 1, 40 do
    agenda:push(0, coroutine.create(function()
      for _ = 1, 80 do
        coroutine.yield(pick(400) / 4)
        served = served + 1
      end
    end))
  end
  while #agenda > 0 do
    local customer
    now, customer = agenda:pop()
    local _, delay = coroutine.resume(customer)
    if delay then agenda:push(now + delay, customer) end
  end
  return served + now
end

local function edit_distances()
  local total, a = 0, ""
  for _ = 1, 60 do
    local b, above = ("%d-%x"):format(pick(1 << 40), pick(1 << 40)), {}
    for j = 0, #b do above[j] = j end
    for i = 1, #a do
      local row = {[0] = i}
      for j = 1, #b do
        local change = a:byte(i) == b:byte(j) and 0 or 1
        row[j] = math.min(above[j] + 1, row[j - 1] + 1, above[j - 1] + change)
      end
      above = row
    end
    total, a = total + above[#b], b
  end
  return total
end

local function log_report()
  local bytes, errors = {}, 0
  for _ = 1, 2500 do
    local line = ("host%d GET /page/%d.html %d %d"):format(
      pick(30), pick(900), pick(9) == 1 and 404 or 200, pick(9000))
    local host, path, status, size = line:match("^(%w+) %u+ (%S+) (%d+) (%d+)")
    if status ~= "200" or not path:find(".html", 1, true) then
      errors = errors + 1
    end
    bytes[host] = (bytes[host] or 0) + tonumber(size)
  end
  return errors + bytes.host1
end

for _ = 1, tonumber(arg[1]) do
  print(round_trips(), shortest_paths(), simulation(), edit_distances(),
        log_report())
end
