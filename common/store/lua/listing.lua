-- listing.lua: a page of a tenant's reviews, newest first. The cursor is the first run token of the last one looked at.

local MAX_LOOKS = 300 -- in one operation, so that a filter that matches little stalls nobody
local LAST_TOKEN_TIME_US = 16 ^ 13 - 1
local CONTEXT_USER = 4 -- its place in a packed context

local function listings_in_scope(tenant, stores, filter)
    local kind, only_store = filter.status and filter.status ~= 'completed' and 'incomplete' or 'list', filter.store
    if not stores then
        return { keys.listing(kind, tenant, only_store) }
    end
    local listings, seen = {}, {}
    for _, store in ipairs(stores) do
        if not seen[store] and (not only_store or store == only_store) then
            seen[store], listings[#listings + 1] = true, keys.listing(kind, tenant, store)
        end
    end
    return listings
end

local function newest_members(listings, filter, count)
    local from = filter.cursor and '(' .. filter.cursor or '+'
    local to = '[' .. tokens.at(min(max(filter.created_since, 0) * 1000, LAST_TOKEN_TIME_US))
    local members = {}
    for _, listing in ipairs(listings) do
        for _, member in ipairs(call('ZREVRANGEBYLEX', listing, from, to, 'LIMIT', 0, count)) do
            members[#members + 1] = { token = string.sub(member, 1, tokens.SIZE), id = string.sub(member, tokens.SIZE + 1) }
        end
    end
    if #listings > 1 then
        table.sort(members, function(a, b)
            return a.token > b.token
        end)
    end
    return members
end

local function has_name(review, part)
    local details = records.field(review, 'details')
    return string.find(string.lower(details and decode(details).name or ''), string.lower(part), 1, true)
end

local function matches(review, filter)
    return (not filter.status or review.status == filter.status)
        and (filter.finished_since == 0 or (review.finished or 0) >= filter.finished_since)
        and (not filter.plan or records.plan(review.plan).name == filter.plan)
        and (not filter.user or decode(records.field(review, 'context'))[CONTEXT_USER] == filter.user)
        and (not filter.name or has_name(review, filter.name))
end

function listing.list(tenant, stores, filter)
    sets.write()
    local is_filtered = filter.status or filter.plan or filter.user or filter.name or filter.finished_since > 0
    local looks = is_filtered and MAX_LOOKS or min(filter.limit, MAX_LOOKS)
    local members = newest_members(listings_in_scope(tenant, stores, filter), filter, looks + 1)

    local page = { reviews = {} }
    for i, member in ipairs(members) do
        if i > looks or #page.reviews == filter.limit then
            page.cursor = members[i - 1].token
            break
        end
        local review = records.review(tenant, member.id)
        if review and matches(review, filter) then
            page.reviews[#page.reviews + 1] = views.enclose(views.summary(review))
        end
    end
    return page
end
