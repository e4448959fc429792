-- finish.lua: runs the batch. An operation's reply is in a list of its own, or is false if the operation failed.

local MAX_ARGUMENTS = 8

local replies = {}
for i, operation in ipairs(decode(ARGV[2])) do
    local ok, reply = guarded(operations[operation[1]], unpack(operation, 2, MAX_ARGUMENTS + 1))
    replies[i] = ok and { reply or false }
end

gate.run()
records.write()
outbox.publish_notices()
return encode({
    replies = replies,
    calls = outbox.calls(),
    ends = outbox.ends,
    merges = outbox.merges,
    errors = errors,
})
