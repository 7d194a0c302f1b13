-- Finishes work: for each outcome, runs its commands and removes its entries, or does neither.
-- ARGV: group, then for each outcome: guard key, field and value; a counted list of entry ids;
-- a counted list of commands, each itself a counted list.
-- Returns 1 (done), 0 (another worker finished an entry first) or -1 (guard changed) for each.
local stream, group, at, results = KEYS[1], ARGV[1], 2, {}

local function counted()
  local first, last = at + 1, at + tonumber(ARGV[at])
  at = last + 1
  return {unpack(ARGV, first, last)}
end

while at <= #ARGV do
  local key, field, value = ARGV[at], ARGV[at + 1], ARGV[at + 2]
  at = at + 3
  local ids, commands, result = counted(), {}, 1
  local count = tonumber(ARGV[at])
  at = at + 1
  for i = 1, count do commands[i] = counted() end

  -- An entry is deleted as it is acknowledged, so one that still exists is still to be counted.
  for _, id in ipairs(ids) do
    if #redis.call('XRANGE', stream, id, id) == 0 then result = 0 end
  end
  if result == 1 and key ~= '' and (redis.call('HGET', key, field) or '') ~= value then
    result = -1
  end
  if result == 1 then
    for _, command in ipairs(commands) do redis.call(unpack(command)) end
    redis.call('XACK', stream, group, unpack(ids))
    redis.call('XDEL', stream, unpack(ids))
  end
  results[#results + 1] = result
end
return results
