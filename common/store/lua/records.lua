-- records.lua: records are read once for a batch, changed as tables, and written when the batch ends.
--
-- So the four results of a review cost one read and one write of it, and an operation that fails on a record that it
-- cannot read has written nothing.

local pack_head, pack_step, not_steps = formats.pack_head, formats.pack_step, formats.not_steps

-- Lua sizes a table by its constructor, and growing one costs several times as much as making it.
local function room_for_4()
    return { _ = nil, _ = nil, _ = nil, _ = nil }
end

local function room_for_8()
    return { _ = nil, _ = nil, _ = nil, _ = nil, _ = nil, _ = nil, _ = nil, _ = nil }
end

-- The fleet

local stored_fleet = call('GET', keys.fleet)
local fleet = stored_fleet and decode(stored_fleet) or { format = 1, lanes = {}, pending = 0, bytes = 0 }
local fleet_changed = false
if fleet.format ~= 1 then
    error("the fleet's record has format " .. tostring(fleet.format) .. ', and this build reads 1')
elseif not fleet.last_sweep then
    upgrade.fleet(fleet) -- not a change by itself, or a look at the backlog would stop a fleet of format 1
end

records.fleet = fleet
-- Every role writes its own settings if Redis has none, so these serve only until the next sweep.
records.settings = fleet.settings
    or { lease_ms = 6000, max_restarts = 10, keep_text_ms = 1 / 0, keep_report_ms = 30 * 86400000, tenant = {} }

function records.change_fleet()
    fleet_changed = true
end

-- Reviews

local reviews = {} -- name -> what we have read: the review, or false
local changed_reviews = {}

-- Beside its stored fields a review has these, and in time `context`, `details`, `has_all_steps` and `writes`.
local function place(review, tenant, id, name, key)
    review.tenant, review.id, review.name, review.key, review.steps = tenant, id, name, key, room_for_4()
    return review
end

function records.review(tenant, id)
    local name = keys.name(tenant, id)
    local review = reviews[name]
    if review == nil then
        local key = keys.review(name)
        local head = call('HGET', key, 'head')
        if head and formats.is_outdated(head) then
            head, fleet_changed = upgrade.review(key), true
        end
        review = head and place(formats.unpack_head(head), tenant, id, name, key)
        reviews[name] = review
    end
    return review
end

-- field -> the review itself for its head, a step, or the text of an opaque field
local function begin_writes(review)
    review.writes = room_for_8()
    changed_reviews[#changed_reviews + 1] = review
    return review.writes
end

function records.change(review)
    (review.writes or begin_writes(review)).head = review
end

function records.change_step(review, step)
    (review.writes or begin_writes(review))[step.id] = step
end

function records.set_field(review, field, value)
    (review.writes or begin_writes(review))[field] = value
end

function records.add_review(tenant, id, review, context, details)
    local name = keys.name(tenant, id)
    reviews[name] = place(review, tenant, id, name, keys.review(name))
    review.context, review.details, review.has_all_steps, review.is_new = context, details or false, true, true
    records.change(review)
    records.set_field(review, 'context', context)
    records.set_field(review, 'details', details)
    return review
end

function records.erase_review(review)
    call('UNLINK', review.key, keys.results(review.name))
    review.writes, review.is_erased = false, true
    reviews[review.name] = false
end

-- `field` is `context` or `details`, which never change. False if there is none.
function records.field(review, field)
    if review[field] == nil then
        review[field] = call('HGET', review.key, field)
    end
    return review[field]
end

-- The same without the cost of the review, for one of many that may be of no further interest.
function records.field_alone(tenant, id, field)
    local name = keys.name(tenant, id)
    if reviews[name] == nil then
        return call('HGET', keys.review(name), field)
    end
    return reviews[name] and records.field(reviews[name], field)
end

function records.step(review, id)
    local step = review.steps[id]
    if step == nil and not review.has_all_steps and not not_steps[id] then
        local packed = call('HGET', review.key, id)
        step = packed and formats.unpack_step(id, packed)
        review.steps[id] = step
    end
    return step
end

-- A list, so that the caller may add steps as it goes.
function records.all_steps(review)
    local steps, all = review.steps, {}
    if not review.has_all_steps then
        local stored = call('HGETALL', review.key)
        for i = 1, #stored, 2 do
            local id = stored[i]
            if steps[id] == nil and not not_steps[id] then
                steps[id] = formats.unpack_step(id, stored[i + 1])
            end
        end
        review.has_all_steps = true
    end
    for _, step in pairs(steps) do
        all[#all + 1] = step or nil
    end
    return all
end

-- Also ahead of the batch's end, for an operation that reads the review as it is stored. Returns the names and values
-- that it wrote, in turn.
function records.write_review(review)
    if not review.writes then
        return
    end
    local words, count = { nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil, nil }, 0
    for field, value in pairs(review.writes) do
        words[count + 1] = field
        words[count + 2] = value == review and pack_head(review) or not_steps[field] and value or pack_step(value)
        count = count + 2
    end
    call_in_chunks('HSET', review.key, words, count)
    review.writes, review.is_new = false, false
    return words
end

-- The names and values of all its fields, in turn.
function records.fields(review)
    local is_new = review.is_new
    local written = records.write_review(review)
    return is_new and written or call('HGETALL', review.key)
end

-- Tenants

local tenants, changed_tenants, tenant_limits = {}, {}, {}

local function read_packed(key, field)
    local packed = call('HGET', key, field)
    return packed and decode(packed)
end

function records.tenant(id)
    tenants[id] = tenants[id] or read_packed(keys.tenants, id) or { pending = 0, bytes = 0, shares = {} }
    return tenants[id]
end

function records.change_tenant(id)
    if not changed_tenants[id] then
        changed_tenants[id], fleet_changed = records.tenant(id), true
    end
    return changed_tenants[id]
end

function records.tenant_limits(id)
    local settings = records.settings
    if not settings.has_tenant_limits then
        return settings.tenant
    end
    tenant_limits[id] = tenant_limits[id] or read_packed(keys.tenant_limits, id) or settings.tenant
    return tenant_limits[id]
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

-- Plans: {name, agents = {{name, lane, prompt_bytes, skipped, optional, chooses, batch}...}}

local plans = {}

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

local holdings = {} -- worker -> serial -> the holding, or false to remove it

function records.unpack_holding(packed)
    return formats.is_outdated(packed) and upgrade.holding(packed) or formats.unpack_holding(packed)
end

function records.holding(worker, serial)
    local changes = holdings[worker]
    if changes and changes[serial] ~= nil then
        return changes[serial]
    end
    local packed = call('HGET', keys.holdings(worker), serial)
    return packed and records.unpack_holding(packed)
end

function records.set_holding(worker, serial, holding)
    holdings[worker] = holdings[worker] or {}
    holdings[worker][serial] = holding
end

-- Applies `changes` to a hash: `pack` makes a table's stored form, and without one the field is removed.
local function write_hash(key, changes, pack)
    local kept, count, removed = {}, 0, {}
    for field, value in pairs(changes) do
        local packed = value and pack(value)
        if packed then
            kept[count + 1], kept[count + 2], count = field, packed, count + 2
        else
            removed[#removed + 1] = field
        end
    end
    call_in_chunks('HSET', key, kept, count)
    call_in_chunks('HDEL', key, removed, #removed)
end

-- Also for an operation that reads a worker's holdings as a whole.
function records.write_holdings()
    for worker, changes in pairs(holdings) do
        write_hash(keys.holdings(worker), changes, formats.pack_holding)
    end
    holdings = {}
end

function records.write()
    records.write_holdings()
    for i = 1, #changed_reviews do
        records.write_review(changed_reviews[i])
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
