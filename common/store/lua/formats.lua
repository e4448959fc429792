-- formats.lua: the records that there are many of. Each is stored as the MessagePack of its table, absent fields left
-- out. Only these scripts write them; view.c reads reviews and steps too.
--
-- A field may be added freely. Any other change needs a new FORMAT, and a migration from the old one.
--
-- A review
--   format, status, run, token (of the current run), first_token, deadline, store
--   digest          of the submission
--   plan            its digest
--   due             its score in keys.due: never later than anything that it waits for
--   open            how many steps have not ended
--   bytes           what admission counts for it; `result_bytes` of them are in keys.results
--   blob, blob_size the upload and then, once `has_text`, the text; or else a `file_url`
--   is_text         the upload is text already
--   repeat_at       when to hand out its merge again
--   finished        when the run ended: the first-failure flag. Then `counts` or `error`
--   gaps, has_callback
--   watched         someone follows its progress
--   has_rested      a step has had to wait for a retry
--
-- A step
--   id, state, lane, history
--   agent           its place in the plan; with `part`, `part_number` and `part_count` if the text is split, and
--                   `checks` in a second stage
--   attempt         counts its messages; `starts` its claims, `attempts_used` its failures, `restarts` its lost leases
--   tokens          the estimate; `input_tokens`, `output_tokens`, `cost` and `model` are what the endpoint said
--   since, due      when it began to wait, and when to publish or wake it
--   worker, serial, claimed_attempt    the claim that it runs under
--   cause           of its last failure
--   is_probe        of an endpoint on hold
--   suspect_since   when it began to look as if its message or its result was lost
--
-- A holding
--   name, token, step, lane, tokens, since
--   is_doubted      its result may have come and gone without a trace, so its release makes the step suspect

local FORMAT = 1

local encode, decode = cmsgpack.pack, cmsgpack.unpack

local function check_format(record)
    if record.format ~= FORMAT then
        error('a stored record has format ' .. tostring(record.format) .. ', and this build reads ' .. FORMAT)
    end
    return record
end
