// Makes the calls and merges their findings, in one process.
import { Worker } from 'bullmq';
import { Redis } from 'ioredis';
import { Pool } from 'undici';

const settings = JSON.parse(process.argv[2]);
const connect = (options) => new Redis(settings.redis, { maxRetriesPerRequest: null, ...options });
const redis = connect({ enableAutoPipelining: true });
// Keep-alive connections, as many as there are calls, and the fastest of Node's HTTP clients.
const endpoint = new Pool(settings.endpoint, { headersTimeout: 900_000 });

// Not an async function, which would keep the body alive for as long as the call lasts.
function post({ id, name: agent, data: { review, tenant } }, text, signal) {
  const prompt = settings.prompts[agent];
  return endpoint.request({
    method: 'POST',
    path: '/review',
    headers: { 'content-type': 'application/json', 'x-tenant-id': tenant, 'idempotency-key': id },
    body: JSON.stringify({ review, agent, stage: 1, prompt, text, rules: [], checks: [], metadata: {} }),
    signal,
  });
}

async function call(job, signal) {
  const text = job.data.text ?? (await redis.get(`text:${job.data.review}`));
  const { statusCode, body } = await post(job, text, signal);
  const answer = await body.json();
  if (statusCode !== 200) throw new Error(`status ${statusCode}`);
  for (const finding of answer.findings) {
    const start = text.indexOf(finding.quote);
    finding.location = start < 0 ? null : { start, end: start + finding.quote.length };
    finding.agents = [job.name];
  }
  return answer.findings;
}

// BullMQ leaves a failed job's siblings running. This is the code that a user writes to close them.
const aborters = new Map();
async function callUnlessSiblingFails(job) {
  const { review } = job.data;
  if (!aborters.has(review)) aborters.set(review, { controller: new AbortController(), calls: 0 });
  const aborter = aborters.get(review);
  aborter.calls++;
  try {
    return await call(job, aborter.controller.signal);
  } catch (error) {
    if (!aborter.controller.signal.aborted) await redis.publish('failed', review);
    throw error;
  } finally {
    if (--aborter.calls === 0) aborters.delete(review);
  }
}
if (settings.cancel) {
  await connect()
    .on('message', (_, review) => aborters.get(review)?.controller.abort())
    .subscribe('failed');
}

async function merge(job) {
  const merged = new Map();
  for (const finding of Object.values(await job.getChildrenValues()).flat()) {
    const key = `${finding.location?.start} ${finding.message}`;
    if (merged.has(key)) merged.get(key).agents.push(...finding.agents);
    else merged.set(key, finding);
  }
  const findings = [...merged.values()].sort((a, b) => a.location?.start - b.location?.start);
  return { id: job.id, status: 'completed', findings };
}

const workers = [
  new Worker('calls', settings.cancel ? callUnlessSiblingFails : (job) => call(job), {
    connection: connect(),
    concurrency: settings.concurrency,
  }),
  new Worker('merges', merge, { connection: connect(), concurrency: Math.min(settings.concurrency, 256) }),
];
await Promise.all(workers.map((worker) => worker.waitUntilReady()));
console.log('ready');
