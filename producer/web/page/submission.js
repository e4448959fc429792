// Having one file reviewed, without paying for what has been reviewed before. It follows cli/client/submission.c, and
// derives the same ids, so the page and the command line share their reviews.

import { getJson, identity, request, reviewPath } from "./api.js";

const ID_BYTES = 16;

const hex = (bytes) => [...bytes].map((byte) => byte.toString(16).padStart(2, "0")).join("");
export const randomId = () => hex(crypto.getRandomValues(new Uint8Array(ID_BYTES)));

// Browsers offer digests only to pages that come over HTTPS or from this machine.
export const canDeriveIds = isSecureContext;

// Asks for the plan anew, since it may have changed while the page was open.
export async function derivedId({ file, plan: name, rules, instructions }) {
  const offer = await getJson("v1/plans");
  const plan = offer.plans.find((plan) => plan.name === name);
  if (!plan) return randomId(); // the server will say why there is no such plan
  const models = plan.agents.map((agent) => JSON.stringify(agent.model)).join();
  const pieces = [models, file, JSON.stringify(rules), instructions, plan.digest, identity.get().store || offer.store || ""];
  const sized = pieces.flatMap((piece) => {
    const size = new DataView(new ArrayBuffer(8));
    size.setBigUint64(0, BigInt(new Blob([piece]).size));
    return [size, piece];
  });
  const digest = await crypto.subtle.digest("SHA-256", await new Blob(sized).arrayBuffer());
  return hex(new Uint8Array(digest, 0, ID_BYTES));
}

function post({ id, file, plan, rules, instructions }) {
  const fields = { id, name: file.name, plan, instructions, rules: rules && JSON.stringify(rules), file };
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) if (value) body.append(name, value);
  return getJson("v1/reviews", { method: "POST", body });
}

const unless = (status, instead) => (problem) => (problem.status === status ? instead() : Promise.reject(problem));

// Returns the review, and whether it had completed before. Safe to repeat.
export async function submit(job) {
  const get = () => getJson(reviewPath(job.id));
  const retry = () => getJson(reviewPath(job.id, "/retry"), { method: "POST" });
  // The server no longer has the document, but we do.
  const replace = () => request(reviewPath(job.id), { method: "DELETE" }).then(() => post(job));

  const known = await get().catch(unless(404, () => null));
  if (known && !["failed", "cancelled"].includes(known.status)) return { review: known, isReused: known.status === "completed" };
  // A conflict comes from a copy of the file, sent or retried a moment earlier.
  return { review: await (known ? retry().catch(unless(410, replace)) : post(job)).catch(unless(409, get)) };
}
