-- fleet.lua: the fleet as a whole: its limits, and what waits where.

local MAX_TENANTS_SHOWN = 1000

-- `lanes` and `tenants` hold limits by name. A lane that is no longer configured keeps its limits, so its steps get as
-- far as a worker, which says what is wrong.
function operations.configure(replace, new_settings, lanes, tenant_limits_by_id)
    if replace or not fleet.settings then
        call('UNLINK', keys.tenant_limits)
        for tenant, limits in pairs(tenant_limits_by_id) do
            call('HSET', keys.tenant_limits, tenant, encode(limits))
        end
        new_settings.has_tenant_limits = next(tenant_limits_by_id) ~= nil
        fleet.settings, settings = new_settings, new_settings
        fleet.is_configured = replace
    end
    for name, limits in pairs(lanes) do
        local lane = gate.lane(name)
        if replace or not lane.limits then
            lane.limits = limits
            gate.recall(name, true)
        end
    end
    records.change_fleet()
end

local function wait_since(key, tenant)
    local score = tenant and call('ZSCORE', key, tenant) or not tenant and call('ZRANGE', key, 0, 0, 'WITHSCORES')[2]
    return score and now - floor(score / 1000) or 0
end

local function tenant_backlog(name, lane, tenant, share)
    local own_limit = share.held > 0 and gate.share_blocker(lane, share, tenant)
    return {
        tenant = tenant,
        held = share.held,
        queued = share.queued,
        running = share.running,
        oldest_wait_ms = wait_since(keys.line('oldest', name), tenant),
        held_by = own_limit and (own_limit == 'max_in_flight' and 'tenant_max_in_flight' or 'tenant_rate')
            or share.held > 0 and gate.lane_blocker(lane),
    }
end

-- Those who have waited longest, then as many others as one look finds.
local function tenants_at(name, lane)
    local candidates = call('ZRANGE', keys.line('oldest', name), 0, MAX_TENANTS_SHOWN - 1)
    for _, tenant in ipairs(call('HRANDFIELD', keys.tenants, MAX_TENANTS_SHOWN)) do
        candidates[#candidates + 1] = tenant
    end
    local shown, seen = {}, {}
    for _, tenant in ipairs(candidates) do
        local share = not seen[tenant] and records.tenant(tenant).shares[name]
        if share and share.held + share.queued + share.running > 0 and #shown < MAX_TENANTS_SHOWN then
            seen[tenant], shown[#shown + 1] = true, tenant_backlog(name, lane, tenant, share)
        end
    end
    return shown
end

function operations.backlog(with_tenants)
    local backlog = { pending = fleet.pending, bytes = fleet.bytes, workers = 0, slots = 0, lanes = {} }
    backlog.used_bytes, backlog.max_bytes = admission.memory()
    for _, worker in ipairs(call('ZRANGEBYSCORE', keys.workers, now, '+inf')) do
        backlog.workers, backlog.slots = backlog.workers + 1, backlog.slots + (call('HGET', keys.slots, worker) or 0)
    end
    for name, lane in pairs(fleet.lanes) do
        backlog.lanes[#backlog.lanes + 1] = {
            name = name,
            is_endpoint = name ~= 'extract' and name ~= 'webhook',
            max_in_flight = lane.limits and lane.limits.max_in_flight,
            held = lane.held,
            queued = lane.queued,
            running = lane.running,
            oldest_wait_ms = wait_since(keys.line('oldest', name)),
            mean_run_ms = lane.mean_run_ms,
            held_by = lane.held > 0 and (lane.hold and 'hold' or gate.lane_blocker(lane) or 'tenant_limits'),
            hold = lane.hold,
            tenants = with_tenants and lane.held + lane.queued + lane.running > 0 and tenants_at(name, lane),
        }
    end
    table.sort(backlog.lanes, function(a, b)
        return a.name < b.name
    end)
    return backlog
end
