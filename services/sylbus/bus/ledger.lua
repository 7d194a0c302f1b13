-- The steps of a call's life that must be atomic. See ledger.py for the call's hash.
-- ARGV: the step's name, the call's id, then the step's own arguments.
local call, live, leases, scores, events, choice, queue = unpack(KEYS)
local id = ARGV[2]
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local steps = {}

local function get(field) return redis.call('HGET', call, field) end
local function set(...) redis.call('HSET', call, ...) end
local function wake_aggregator() redis.call('XADD', scores, '*', 'call', id, 'data', '') end

local function close(reason)
  redis.call('ZREM', leases, id)
  if get('owner') and not get('ended') then
    set('ended', reason)
    wake_aggregator()
  end
end

-- Why this connection may not write to these channels, if it may not.
local function refusal(leg, channels)
  if get('ended') or not get('owner') then return {'ended'} end
  for _, channel in ipairs(channels) do
    if get('leg:' .. channel) ~= leg then return {'replaced'} end
  end
end

function steps.open(leg, owner, info, expected, resume, lease, busy, most, ...)
  local channels = {...}
  if not get('owner') then
    if resume == 'must' then return {'unknown'} end
    if busy ~= '' then return {'busy'} end
    if redis.call('ZCARD', live) >= tonumber(most) then return {'full'} end
    local model = redis.call('HGET', choice, 'active')
    if not model then return {'unready'} end
    set('owner', owner, 'info', info, 'model', model, 'expected', expected)
    redis.call('ZADD', live, now, id)
    wake_aggregator()
  elseif get('owner') ~= owner then
    return {get('ended') and 'used' or 'taken'}
  elseif get('ended') then
    return {'ended'}
  end
  if #channels == 0 then
    local free = 0
    while get('leg:' .. free) and get('leg:' .. free) ~= leg do free = free + 1 end
    channels = {free}
  end
  for _, channel in ipairs(channels) do
    local holder = get('leg:' .. channel)
    if holder and holder ~= leg and resume == 'never' then return {'taken'} end
  end
  local last = redis.call('XREVRANGE', events, '+', '-', 'COUNT', 1)[1]
  local reply = {'ok', get('info'), get('model'), last and last[1] or '0-0'}
  for _, channel in ipairs(channels) do
    set('leg:' .. channel, leg)
    reply[#reply + 1] = {channel, get('next:' .. channel) or 0, get('heard:' .. channel) or 0}
  end
  redis.call('HDEL', call, 'leaving')
  redis.call('ZADD', leases, now + lease, id)
  return reply
end

function steps.publish(leg, channel, sequence, heard, data)
  local refused = refusal(leg, {channel})
  if refused then return refused end
  local expected = tonumber(get('next:' .. channel) or 0)
  if tonumber(sequence) > expected then return {'gap'} end
  if tonumber(sequence) == expected then -- a lower one is a repeat after a lost reply
    redis.call('XADD', queue, '*', 'call', id, 'data', data)
    set('next:' .. channel, expected + 1, 'heard:' .. channel, heard)
    redis.call('HINCRBY', call, 'published', 1)
  end
  return {'ok', (get('published') or 0) - (get('counted') or 0)}
end

-- The arguments after the lease are pairs: a channel, and how far it is acknowledged.
function steps.renew(leg, lease, ...)
  local pairs_, channels = {...}, {}
  for i = 1, #pairs_, 2 do channels[#channels + 1] = pairs_[i] end
  local refused = refusal(leg, channels)
  if refused then return refused end
  for i = 1, #pairs_, 2 do
    local field = 'heard:' .. pairs_[i]
    if tonumber(pairs_[i + 1]) > tonumber(get(field) or 0) then set(field, pairs_[i + 1]) end
  end
  redis.call('ZADD', leases, now + lease, id)
  return {'ok', (get('published') or 0) - (get('counted') or 0), get('paused') or ''}
end

function steps.finish(leg, reason, seconds, linger, ...)
  if refusal(leg, {...}) then return {'ok'} end
  for _, channel in ipairs({...}) do set('leg:' .. channel, 'done') end
  set('seconds', math.max(seconds, get('seconds') or 0))
  local fields, done = redis.call('HGETALL', call), 0
  for i = 1, #fields, 2 do
    if fields[i]:sub(1, 4) == 'leg:' then
      if fields[i + 1] ~= 'done' then return {'ok'} end
      done = done + 1
    end
  end
  if done >= tonumber(get('expected')) then
    close(reason)
  else -- another leg may still join
    set('leaving', reason)
    redis.call('ZADD', leases, now + linger, id)
  end
  return {'ok'}
end

function steps.expire()
  local deadline = redis.call('ZSCORE', leases, id)
  if deadline and tonumber(deadline) <= now then close(get('leaving') or 'timeout') end
  return {'ok'}
end

function steps.pause(paused)
  if get('ended') or not get('owner') then return {'unknown'} end
  set('paused', paused)
  return {'ok'}
end

return steps[ARGV[1]](unpack(ARGV, 3))
