-- records.lua: records are read once for a batch, changed as tables, and written when the batch ends.
--
-- So the four results of a review cost one read and one write of it, and an operation that fails on a record that it
-- cannot read has written nothing.

local records = {}

local stored_fleet = call('GET', keys.fleet)
local fleet = stored_fleet and check_format(cmsgpack.unpack(stored_fleet))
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

local function attach(review, name, tenant, id)
    review.name, review.tenant, review.id = name, tenant, id
    review.key, review.steps, review.fields = keys.review(name), {}, {}
    reviews[name] = review
    return review
end

function records.review(tenant, id)
    local name = keys.name(tenant, id)
    if reviews[name] == nil then
        local head = call('HGET', keys.review(name), 'head')
        reviews[name] = head and attach(check_format(decode(head, formats.review)), name, tenant, id)
    end
    return reviews[name]
end

function records.add_review(tenant, id, review)
    review.format, review.has_all_steps = FORMAT, true
    records.change(attach(review, keys.name(tenant, id), tenant, id))
    return review
end

function records.erase_review(review)
    call('UNLINK', review.key, keys.results(review.name))
    review.erased = true
    reviews[review.name] = false
end

-- What to write: a record, or a text for an opaque field.
local function writes_of(review)
    if not review.writes then
        review.writes = {}
        changed_reviews[#changed_reviews + 1] = review
    end
    return review.writes
end

function records.change(review)
    writes_of(review).head = review
end

function records.change_step(review, step)
    writes_of(review)['step:' .. step.id] = step
end

function records.field(review, field)
    if review.fields[field] == nil then
        review.fields[field] = call('HGET', review.key, field)
    end
    return review.fields[field] or nil
end

function records.set_field(review, field, value)
    review.fields[field] = value or false
    if value then
        writes_of(review)[field] = value
    end
end

local function attach_step(review, id, packed)
    local step = packed and decode(packed, formats.step)
    if step then
        step.id = id
    end
    review.steps[id] = step
end

function records.step(review, id)
    if review.steps[id] == nil and not review.has_all_steps then
        attach_step(review, id, call('HGET', review.key, 'step:' .. id))
    end
    return review.steps[id]
end

-- A list, so that the caller may add steps as it goes.
function records.all_steps(review)
    if not review.has_all_steps then
        local stored = call('HGETALL', review.key)
        for i = 1, #stored, 2 do
            local field, value = stored[i], stored[i + 1]
            local id = string.match(field, '^step:(.*)')
            if id and review.steps[id] == nil then
                attach_step(review, id, value)
            elseif not id and review.fields[field] == nil then
                review.fields[field] = value
            end
        end
        review.has_all_steps = true
    end
    local all = {}
    for _, step in pairs(review.steps) do
        all[#all + 1] = step or nil
    end
    return all
end

-- Tenants

local function read_packed(key, field)
    local packed = call('HGET', key, field)
    return packed and cmsgpack.unpack(packed)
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

-- Plans: {name, agents = {{name, lane, tokens, skipped, optional, chooses, batch}...}}

function records.plan(digest)
    plans[digest] = plans[digest] or read_packed(keys.plan(digest), 'outline')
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
    return packed and decode(packed, formats.holding)
end

-- `holding` is false to remove it.
function records.set_holding(worker, serial, holding)
    holdings[worker] = holdings[worker] or {}
    holdings[worker][serial] = holding
end

-- Writing

-- `unpack` fails near 8,000 values.
local function call_in_chunks(command, key, words)
    for first = 1, #words, 2000 do
        call(command, key, unpack(words, first, min(first + 1999, #words)))
    end
end

-- Applies `changes` to a hash: `pack` makes a value's stored form, and without one the field is removed.
local function write_hash(key, changes, pack)
    local kept, removed = {}, {}
    for field, value in pairs(changes) do
        local packed = value and pack(value, field)
        if packed then
            kept[#kept + 1] = field
            kept[#kept + 1] = packed
        else
            removed[#removed + 1] = field
        end
    end
    call_in_chunks('HSET', key, kept)
    call_in_chunks('HDEL', key, removed)
end

local function pack_review_field(value, field)
    return type(value) == 'string' and value or encode(value, field == 'head' and formats.review or formats.step)
end

local function pack_holding(holding)
    return encode(holding, formats.holding)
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
    return has_something and cmsgpack.pack(tenant)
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
    call_in_chunks('ZADD', key, kept)
    call_in_chunks('ZREM', key, removed)
end

-- For an operation that reads a worker's holdings as a whole.
function records.write_holdings()
    for worker, changes in pairs(holdings) do
        write_hash(keys.holdings(worker), changes, pack_holding)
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
        if not review.erased then
            write_hash(review.key, review.writes, pack_review_field)
        end
    end
    write_hash(keys.tenants, changed_tenants, pack_tenant)
    for digest, plan in pairs(plans) do
        if plan and plan.new_uses and call('HINCRBY', keys.plan(digest), 'reviews', plan.new_uses) <= 0 then
            call('UNLINK', keys.plan(digest))
        end
    end
    if fleet_changed then
        call('SET', keys.fleet, cmsgpack.pack(fleet))
    end
end
