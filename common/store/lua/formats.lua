-- formats.lua: the stored form of the records that there are many of: MessagePack, by position.
--
-- A list of fields may only grow at its end. Any other change needs a new FORMAT, and a migration from the old one.

local FORMAT = 1

local formats = {
    review = {
        'format',
        'status',
        'token', -- of the current run
        'first_token',
        'run',
        'digest', -- of the submission
        'plan', -- its digest
        'store',
        'deadline',
        'due', -- its score in keys.due: never later than anything that it waits for
        'open', -- steps that have not ended
        'bytes', -- what admission counts for it
        'blob', -- the upload, then the text
        'blob_size',
        'has_text', -- whether `blob` is the text that the agents read
        'is_text', -- whether the upload is text already
        'result_bytes',
        'repeat_at', -- when to hand out its merge or its end again
        'finished',
        'announced',
        'counts',
        'error',
        'gaps',
        'file_url',
        'has_callback',
        'watched', -- whether anyone follows its progress
    },
    step = {
        'state',
        'attempt', -- counts its messages
        'lane',
        'tokens', -- estimated
        'since', -- when it began to wait
        'history',
        'agent', -- its place in the plan
        'due',
        'worker', -- this and the next two: the claim that it runs under
        'serial',
        'claimed_attempt',
        'starts',
        'input_tokens',
        'output_tokens',
        'model',
        'cost',
        'part', -- as C packed it; absent for the whole text
        'part_number',
        'part_count',
        'checks', -- in a second stage
        'attempts_used',
        'restarts',
        'cause', -- of its last failure
        'is_probe',
        'suspect_since', -- when it began to look as if its message or result was lost
    },
    holding = {
        'name',
        'token',
        'step',
        'lane',
        'tokens',
        'since',
        'is_doubted', -- its result may have come and gone without a trace, so its release makes the step suspect
    },
}

local function encode(record, fields)
    local row = {}
    for i = 1, #fields do
        row[i] = record[fields[i]]
    end
    return cmsgpack.pack(row)
end

local function decode(packed, fields)
    local record = {}
    for i, value in pairs(cmsgpack.unpack(packed)) do
        record[fields[i] or i] = value
    end
    return record
end

local function check_format(record)
    if record.format ~= FORMAT then
        error('a stored record has format ' .. tostring(record.format) .. ', and this build reads ' .. FORMAT)
    end
    return record
end
