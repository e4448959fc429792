-- views.lua: a review as C reads it into a `struct review`.

local views = {}

function views.summary(review)
    local plan = records.plan(review.plan)
    return {
        context = records.field(review, 'context'),
        id = review.id,
        token = review.token,
        run = review.run,
        status = review.status,
        plan = plan and plan.name,
        details = records.field(review, 'details'),
        created = floor(tokens.time_us(review.first_token) / 1000),
        finished = review.finished,
        error = review.error,
        counts = review.counts,
        gaps = review.gaps,
        text_key = review.has_text and review.blob or nil,
        text_size = review.blob_size,
    }
end

local has_workers

-- Why an open step is not running, where that is more than its turn in Kafka. A higher rank says more.
local function waiting_cause(review, step)
    local lane = gate.lane(step.lane)
    if step.state == 'running' then
        return nil
    elseif lane.hold then
        -- What an endpoint said about one tenant's call is not for another to read.
        local why = lane.hold.tenant == review.tenant and lane.hold.message or lane.hold.code
        return 5, 'endpoint_on_hold', 'the endpoint is on hold and will resume by itself: ' .. why
    elseif step.state == 'resting' then
        return 3, 'retrying', 'waiting to try again: ' .. step.cause.message
    elseif step.state ~= 'held' then
        has_workers = has_workers or call('ZCARD', keys.workers)
        return has_workers == 0 and 4, 'no_workers', 'no worker is running'
    end
    local blocker = gate.lane_blocker(lane)
    if blocker == 'throttled' then
        return 2, 'throttled', 'the endpoint has asked for less traffic'
    end
    return 1, 'limit', 'waiting for its turn under ' .. (blocker and 'the limit ' .. blocker or "the tenant's limits")
end

local function tally(agent, step)
    agent.calls = agent.calls + 1
    agent.calls_done = agent.calls_done + (step.state == 'done' and 1 or 0)
    agent.attempts = max(agent.attempts, step.starts or 0)
    agent.parts = step.part_count or 1
    agent.model = step.model or agent.model
    agent.input_tokens = agent.input_tokens + (step.input_tokens or 0)
    agent.output_tokens = agent.output_tokens + (step.output_tokens or 0)
    agent.cost = step.cost and (agent.cost or 0) + step.cost or agent.cost
    if step.state == 'failed' then
        agent.status = 'failed'
    end
end

local function agent_status(review, agent)
    if agent.calls > 0 and agent.calls_done == agent.calls then
        return 'completed'
    end
    return review.finished and 'cancelled' or agent.attempts > 0 and 'running' or 'queued'
end

local function timeline(review, agents)
    local list = {}
    for i, step in ipairs(steps.sorted(review)) do
        list[i] = {
            kind = steps.kind(step),
            agent = step.agent and agents[step.agent].name,
            stage = step.agent and (step.checks and 2 or 1),
            part = step.agent and (step.part_number or 1),
            history = steps.history(step),
        }
    end
    return list
end

local callback_statuses = { done = 'delivered', failed = 'failed' }

function views.whole(review, with_steps)
    local all = records.all_steps(review)
    local view, agents, best_rank = views.summary(review), {}, 0
    for i, agent in ipairs(records.plan(review.plan).agents) do
        local status = agent.skipped and 'skipped' or nil
        agents[i] =
            { name = agent.name, status = status, calls = 0, calls_done = 0, attempts = 0, input_tokens = 0, output_tokens = 0 }
    end
    for _, step in ipairs(all) do
        if step.agent then
            tally(agents[step.agent], step)
        end
        if not review.finished and steps.is_open(step) then
            local rank, code, message = waiting_cause(review, step)
            if rank and rank > best_rank then
                best_rank, view.waiting = rank, { code = code, message = message, endpoint = step.agent and step.lane }
            end
        end
    end
    for _, agent in ipairs(agents) do
        agent.status = agent.status or agent_status(review, agent)
    end

    view.agents = agents
    view.document = review.steps.extract and records.field(review, 'document') or nil
    view.findings = review.status == 'completed' and records.field(review, 'findings') or nil
    if review.has_callback then
        view.callback = review.finished and review.steps.webhook and callback_statuses[review.steps.webhook.state]
            or 'pending'
    end
    view.steps = with_steps and timeline(review, agents) or nil
    return view
end
