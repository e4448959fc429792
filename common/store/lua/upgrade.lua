-- upgrade.lua: from format 1, in which records were MessagePack maps. A review is rewritten when it is first read.

function upgrade.usage(old)
    return { old.input_tokens or 0, old.output_tokens or 0, old.cost or 0, old.model or false }
end

local function upgrade_step(step)
    local history, from = '', 1
    while from <= #step.history do
        local state, at, code
        state, at, code, from = struct.unpack('<sds', step.history, from)
        history = formats.add_moment(history, state, code, at)
    end
    step.history, step.usage = history, upgrade.usage(step)
    return formats.pack_step(step)
end

-- `fields` has the names and values of a review's hash in turn.
function upgrade.fields(fields)
    for i = 1, #fields, 2 do
        local is_step = not formats.not_steps[fields[i]]
        if (is_step or fields[i] == 'head') and formats.is_outdated(fields[i + 1]) then
            fields[i + 1] = (is_step and upgrade_step or formats.pack_head)(decode(fields[i + 1]))
        end
    end
    return fields
end

-- Returns the new head.
function upgrade.review(key)
    local fields = upgrade.fields(call('HGETALL', key))
    for i = 1, #fields, 2 do
        if fields[i] == 'head' or not formats.not_steps[fields[i]] then
            call('HSET', key, fields[i], fields[i + 1])
        end
    end
    return call('HGET', key, 'head')
end

function upgrade.holding(packed)
    local holding = decode(packed)
    holding.tenant, holding.review = keys.split_name(holding.name)
    return holding
end

-- Workers of format 1 must go on beating while they finish their calls, so the fleet's record stays theirs to read. But
-- that format's sweep would drop the holdings that it cannot read, and its gate the held steps. So the sweep gets a
-- `swept_at` that it fails to subtract, and the gate a `paused_until` that never comes.
function upgrade.fleet(fleet)
    fleet.swept_at, fleet.last_sweep = 'format 2', 0
    for _, lane in pairs(fleet.lanes) do
        lane.resumes_at, lane.paused_until = lane.paused_until, 1 / 0
    end
end
