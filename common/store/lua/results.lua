-- results.lua: what a result does to its review. The first success of a step counts, from whichever attempt; a failure
-- counts only from the current one.

local results = {}

local function agent_of(review, step)
    return step.agent and records.plan(review.plan).agents[step.agent]
end

local function is_choosing(review, step)
    return step.agent and agent_of(review, step).chooses and not step.checks
end

-- Nothing, if it is not a MessagePack table.
local function unpack_table(payload)
    local ok, value = pcall(decode, payload)
    return ok and type(value) == 'table' and value or nil
end

local function after_close(review)
    if review.finished then
        runs.retire_if_done(review)
    elseif review.open == 0 then
        runs.merge(review, PUBLISH_WAIT_MS)
    end
end

-- Notes an optional agent's failure, once. False if no agent is left, since a report of nothing would read as a pass.
local function add_gap(review, name, cause)
    local failed = {}
    review.gaps = review.gaps or {}
    for _, gap in ipairs(review.gaps) do
        failed[gap.agent or ''] = true
    end
    local others_left = false
    for _, agent in ipairs(records.plan(review.plan).agents) do
        others_left = others_left or not (agent.skipped or failed[agent.name] or agent.name == name)
    end
    if others_left and not failed[name] then
        review.gaps[#review.gaps + 1] = cause
    end
    return others_left
end

function results.fail(review, step, code, message)
    local agent = agent_of(review, step)
    local cause = { agent = agent and agent.name, code = code, message = message }
    steps.close(review, step, 'failed', code)
    if review.finished or (agent and agent.optional and add_gap(review, agent.name, cause)) then
        after_close(review)
    else
        runs.finish(review, 'failed', cause)
    end
end

local function is_extraction(review, extraction)
    if not (extraction and keys.is_blob_of(review.tenant, extraction.text_key) and type(extraction.splits) == 'table') then
        return false
    end
    for _, agent in ipairs(records.plan(review.plan).agents) do
        local parts = extraction.splits[agent.lane]
        if not agent.skipped and (type(parts) ~= 'table' or #parts == 0) then
            return false
        end
    end
    return true
end

local function finish_extraction(review, step, payload)
    local extraction = unpack_table(payload)
    if not is_extraction(review, extraction) then
        return results.fail(review, step, 'invalid_result', 'the extraction is malformed')
    elseif not runs.adopt_blob(extraction.text_key, extraction.text_size) then
        return steps.rest(review, step, 0, { code = 'text_lost', message = 'the extracted text did not stay in Redis' })
    end
    if extraction.text_key ~= review.blob then
        runs.drop_blob(review)
        review.blob, review.blob_size = extraction.text_key, extraction.text_size
        admission.count_bytes(review, review.blob_size)
    end
    review.has_text, review.gaps = true, extraction.gaps
    records.set_field(review, 'document', extraction.document)
    steps.add_calls(review, extraction.splits)
    return true
end

local function finish_call(review, step, payload)
    if payload and is_choosing(review, step) then
        local chosen = unpack_table(payload)
        if not chosen or not pcall(table.concat, chosen) then
            return results.fail(review, step, 'invalid_result', 'the chosen checks are malformed')
        end
        steps.add_second_stage(review, step, chosen)
    elseif payload then
        runs.store_result(review, step.id, payload)
    end
    return true
end

local function count_usage(step, result)
    step.input_tokens = result.input_tokens > 0 and (step.input_tokens or 0) + result.input_tokens or step.input_tokens
    step.output_tokens = result.output_tokens > 0 and (step.output_tokens or 0) + result.output_tokens or step.output_tokens
    step.cost = result.cost > 0 and (step.cost or 0) + result.cost or step.cost
    step.model = result.model or step.model
    step.starts = step.starts or 1
end

function results.succeed(review, step, result)
    local finish = step.id == 'extract' and finish_extraction or finish_call
    if finish(review, step, result.payload) then
        count_usage(step, result)
        steps.close(review, step, 'done')
        after_close(review)
    end
end

local function is_current(step, attempt)
    if step.state == 'running' then
        return attempt == step.claimed_attempt
    end
    -- Redis may have forgotten the claim.
    return attempt == step.attempt and (step.state == 'due' or step.state == 'queued')
end

-- A success that comes too late changes nothing that anyone sees. It was paid for, so a retry may have it.
local function set_aside(tenant, review, step, result)
    if result.step == 'extract' then
        local key = (unpack_table(result.payload) or {}).text_key
        local current = records.review(tenant, result.review)
        if keys.is_blob_of(tenant, key) and not (current and current.blob == key) then
            call('UNLINK', key)
        end
    elseif step and step.agent and step.state == 'aborted' and review.blob and not result.stashed then
        runs.store_result(review, 'late:' .. step.id, encode(result))
    end
end

-- True if it changed the review.
function operations.apply(tenant, context, result)
    local review, step = runs.find(tenant, context, result)
    if result.stashed and step then
        result.payload = call('HGET', keys.results(review.name), 'stash:' .. step.id .. ':' .. result.attempt) or nil
        result.stashed = not result.payload
    end
    local is_open = step and steps.is_open(step)
    if result.outcome == 'done' and not is_open then
        set_aside(tenant, review, step, result)
        return false
    elseif result.outcome == 'done' and not result.stashed then
        results.succeed(review, step, result)
        return true
    elseif not is_open or not is_current(step, result.attempt) then
        return false
    end

    count_usage(step, result)
    if result.outcome == 'failed' then
        results.fail(review, step, result.code, result.message)
    elseif result.stashed then
        steps.rest(review, step, 0, { code = 'state_lost', message = 'Redis lost the answer in a failover' })
    else
        step.attempts_used = (step.attempts_used or 0) + (result.outcome == 'retry' and 1 or 0)
        steps.rest(review, step, result.wait_ms, { code = result.code, message = result.message })
    end
    return true
end

function operations.stash(tenant, ref, payload)
    local review = records.review(tenant, ref.review)
    if review and review.token == ref.token and review.status ~= 'completed' then
        runs.store_result(review, 'stash:' .. ref.step .. ':' .. ref.attempt, payload)
    end
end

-- `report` is {findings, counts}, or else {code, message} if the merge failed.
function operations.finish(tenant, id, token, report)
    local review = records.review(tenant, id)
    if not review or review.token ~= token or review.finished or review.open > 0 then
        return
    elseif not report.findings then
        return runs.finish(review, 'failed', report)
    end
    runs.drop_results(review)
    review.counts = report.counts
    records.set_field(review, 'findings', report.findings)
    admission.count_bytes(review, #report.findings)
    runs.list(review, 'incomplete', false)
    runs.finish(review, 'completed')
end

-- These messages are in Kafka: a step's id and its attempt, in turn. A claim or an abort may have come first.
function operations.published(tenant, id, token, messages)
    local review = records.review(tenant, id)
    for i = 1, review and review.token == token and review.open > 0 and #messages or 0, 2 do
        local step = records.step(review, messages[i])
        if step and step.state == 'due' and step.attempt == messages[i + 1] then
            step.state, step.due = 'queued', nil
            records.change_step(review, step)
        end
    end
end
