-- records.lua: records are read once for a batch, changed as tables, and written when the batch ends.
--
-- So the four results of a review cost one read and one write of it, and an operation that fails on a record that it
-- cannot read has written nothing.

local records = {}

local stored_fleet = call('GET', keys.fleet)
local fleet = stored_fleet and check_format(decode(stored_fleet))
    or { format = FORMAT, lanes = {}, pending = 0, bytes = 0 }
-- Every role writes its own settings if Redis has none, so these serve only until the next sweep.
local settings = fleet.settings
    or { lease_ms = 6000, max_restarts = 10, keep_text_ms = 1 / 0, keep_report_ms = 30 * 86400000, tenant = {} }

local reviews, tenants, plans, holdings = {}, {}, {}, {}
local changed_reviews, changed_tenants, fleet_changed = {}, {}, false
local member_changes = {} -- sorted set -> member -> score, or false to remove it

function records.change_fleet()
    fleet_changed = true
end

function records.set_member(key, member, score)
    local changes = member_changes[key] or {}
    member_changes[key] = changes
    changes[member] = score
end

-- Reviews

-- What is not stored lives in the review's metatable, where `encode` does not look.
local function attach(review, name, tenant, id)
    local place = {
        name = name,
        tenant = tenant,
        id = id,
        key = keys.review(name),
        steps = {},
        context = false,
        details = false,
        writes = false, -- field -> a record, or a text for an opaque field
        has_all_steps = false,
        __index = false,
    }
    place.__index, reviews[name] = place, review
    return setmetatable(review, place)
end

function records.review(tenant, id)
    local name = keys.name(tenant, id)
    if reviews[name] == nil then
        local head = call('HGET', keys.review(name), 'head')
        reviews[name] = head and attach(check_format(decode(head)), name, tenant, id)
    end
    return reviews[name]
end

local function writes_of(review)
    local place = getmetatable(review)
    if not place.writes then
        place.writes = { head = nil, context = nil, details = nil, findings = nil } -- sized, since growing costs most
        changed_reviews[#changed_reviews + 1] = review
    end
    return place.writes
end

function records.change(review)
    writes_of(review).head = review
end

function records.change_step(review, step)
    writes_of(review)[step.id] = step
end

function records.set_field(review, field, value)
    writes_of(review)[field] = value
end

function records.add_review(tenant, id, review, context, details)
    local place = getmetatable(attach(review, keys.name(tenant, id), tenant, id))
    place.context, place.has_all_steps = context, true
    records.change(review)
    records.set_field(review, 'context', context)
    records.set_field(review, 'details', details)
    return review
end

function records.erase_review(review)
    call('UNLINK', review.key, keys.results(review.name))
    getmetatable(review).writes = false
    reviews[review.name] = false
end

function records.is_erased(review)
    return reviews[review.name] ~= review
end

-- `field` is `context` or `details`, which never change.
function records.field(review, field)
    local place = getmetatable(review)
    place[field] = place[field] or (place.writes and place.writes[field]) or call('HGET', place.key, field)
    return place[field] or nil
end

local opaque_fields = { head = true, context = true, details = true, document = true, findings = true }

function records.step(review, id)
    local steps = review.steps
    if steps[id] == nil and not review.has_all_steps and not opaque_fields[id] then
        local packed = call('HGET', review.key, id)
        steps[id] = packed and decode(packed)
    end
    return steps[id]
end

-- A list, so that the caller may add steps as it goes.
function records.all_steps(review)
    local steps, all = review.steps, {}
    if not review.has_all_steps then
        local stored = call('HGETALL', review.key)
        for i = 1, #stored, 2 do
            if steps[stored[i]] == nil and not opaque_fields[stored[i]] then
                steps[stored[i]] = decode(stored[i + 1])
            end
        end
        getmetatable(review).has_all_steps = true
    end
    for _, step in pairs(steps) do
        all[#all + 1] = step or nil
    end
    return all
end

-- Tenants

local function read_packed(key, field)
    local packed = call('HGET', key, field)
    return packed and decode(packed)
end

function records.tenant(id)
    tenants[id] = tenants[id] or read_packed(keys.tenants, id) or { pending = 0, bytes = 0, shares = {} }
    return tenants[id]
end

function records.change_tenant(id)
    changed_tenants[id], fleet_changed = records.tenant(id), true
    return changed_tenants[id]
end

local tenant_limits = {}

function records.tenant_limits(id)
    if not settings.has_tenant_limits then
        return settings.tenant
    end
    tenant_limits[id] = tenant_limits[id] or read_packed(keys.tenant_limits, id) or settings.tenant
    return tenant_limits[id]
end

-- Plans: {name, agents = {{name, lane, prompt_bytes, skipped, optional, chooses, batch}...}}

function records.plan(digest)
    if not plans[digest] then
        local outline = call('HGET', keys.plan(digest), 'outline')
        plans[digest] = outline and decode(outline)
        if outline then
            plans[digest].outline = outline
        end
    end
    return plans[digest]
end

function records.use_plan(digest, count)
    local plan = records.plan(digest)
    if plan then
        plan.new_uses = (plan.new_uses or 0) + count
    end
end

-- Holdings

function records.holding(worker, serial)
    local changes = holdings[worker]
    if changes and changes[serial] ~= nil then
        return changes[serial]
    end
    local packed = call('HGET', keys.holdings(worker), serial)
    return packed and decode(packed)
end

-- `holding` is false to remove it.
function records.set_holding(worker, serial, holding)
    holdings[worker] = holdings[worker] or {}
    holdings[worker][serial] = holding
end

-- Writing

-- `unpack` fails near 8,000 values.
local function call_in_chunks(command, key, words, count)
    for first = 1, count, 2000 do
        call(command, key, unpack(words, first, min(first + 1999, count)))
    end
end

-- Applies `changes` to a hash: `pack` makes a table's stored form, and without one the field is removed.
local function write_hash(key, changes, pack)
    local kept, count, removed = { nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil }, 0, nil
    for field, value in pairs(changes) do
        local packed = value and (type(value) == 'string' and value or pack(value))
        if packed then
            kept[count + 1], kept[count + 2], count = field, packed, count + 2
        else
            removed = removed or {}
            removed[#removed + 1] = field
        end
    end
    call_in_chunks('HSET', key, kept, count)
    call_in_chunks('HDEL', key, removed, removed and #removed or 0)
end

-- Also ahead of the batch's end, for an operation that reads the review as it is stored.
function records.write_review(review)
    if review.writes then
        write_hash(review.key, review.writes, encode)
        getmetatable(review).writes = false
    end
end

-- An idle share is kept only for what it has spent of a rate, and a tenant only while it has something.
local function pack_tenant(tenant)
    local has_something = tenant.bytes > 0
    for lane, share in pairs(tenant.shares) do
        if share.held + share.queued + share.running > 0 then
            has_something = true
        elseif not share.refilled_at then
            tenant.shares[lane] = nil
        end
    end
    return has_something and encode(tenant)
end

local function write_members(key, changes)
    local kept, removed = {}, {}
    for member, score in pairs(changes) do
        if score then
            kept[#kept + 1] = score
            kept[#kept + 1] = member
        else
            removed[#removed + 1] = member
        end
    end
    call_in_chunks('ZADD', key, kept, #kept)
    call_in_chunks('ZREM', key, removed, #removed)
end

-- For an operation that reads a worker's holdings as a whole.
function records.write_holdings()
    for worker, changes in pairs(holdings) do
        write_hash(keys.holdings(worker), changes, encode)
    end
    holdings = {}
end

-- Likewise, for one that reads a sorted set.
function records.write_members()
    for key, changes in pairs(member_changes) do
        write_members(key, changes)
    end
    member_changes = {}
end

function records.write()
    records.write_members()
    records.write_holdings()
    for _, review in ipairs(changed_reviews) do
        records.write_review(review)
    end
    write_hash(keys.tenants, changed_tenants, pack_tenant)
    for digest, plan in pairs(plans) do
        if plan and plan.new_uses and call('HINCRBY', keys.plan(digest), 'reviews', plan.new_uses) <= 0 then
            call('UNLINK', keys.plan(digest))
        end
    end
    if fleet_changed then
        call('SET', keys.fleet, encode(fleet))
    end
end
