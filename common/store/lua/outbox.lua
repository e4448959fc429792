-- outbox.lua: what a batch makes due. It goes back with the replies, and has a due time here until we hear that it is
-- done: that one mechanism is outbox, retry queue and crash recovery.

local outbox = { ends = {}, merges = {} }

local due_calls, progressed = {}, {}
local notices = { aborts = {}, changes = {} }

-- Makes sure that the sweep looks at a review by then. An early look is harmless, so nothing ever postpones one.
function outbox.remind(review, at)
    if not review.due or at < review.due then
        review.due = at
        records.change(review)
        records.set_member(keys.due, review.name, at)
    end
end

function outbox.add_call(review, step, wait_ms)
    step.due = now + wait_ms
    records.change_step(review, step)
    outbox.remind(review, step.due)
    due_calls[#due_calls + 1] = { review, step, step.attempt, records.field(review, 'context') }
end

function outbox.notify(kind, review)
    local list = notices[kind]
    list[#list + 1] = { review.tenant, review.id, review.token, review.finished ~= nil }
end

function outbox.note_progress(review)
    if review.watched and not progressed[review] then
        progressed[review] = true
        outbox.notify('changes', review)
    end
end

function outbox.publish_notices()
    for kind, list in pairs(notices) do
        if #list > 0 then
            call('PUBLISH', keys.channel(kind), encode(list))
        end
    end
end

-- Leaves out what a later operation of the same batch took back.
function outbox.calls()
    local calls = {}
    for _, due in ipairs(due_calls) do
        local review, step, attempt, context = due[1], due[2], due[3], due[4]
        if step.state == 'due' and step.attempt == attempt and not records.is_erased(review) then
            calls[#calls + 1] = { context, review.id, review.token, step.id, review.run, attempt }
        end
    end
    return calls
end
