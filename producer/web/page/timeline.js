// The steps of a review against time: one row each, with a bar for every state that it was in.

import { h } from "./dom.js";
import { counted, duration } from "./words.js";

const MAX_ROWS = 200;
const LASTING = ["waiting", "running", "retrying"];

function label({ kind, agent, stage, part }, steps) {
  if (kind !== "call") return kind === "extract" ? "read the document" : kind;
  const hasStages = steps.some((other) => other.agent === agent && other.stage > 1);
  const hasParts = steps.some((other) => other.agent === agent && other.part > 1);
  return [agent, hasStages && (stage === 1 ? "choosing" : "checking"), hasParts && `part ${part}`].filter(Boolean).join(" · ");
}

function row(step, steps, start, end) {
  const percent = (ms) => `${(100 * ms) / Math.max(end - start, 1)}%`;
  const track = h("span.track");
  const story = step.history.map(({ state, at, code }, index) => {
    const from = Date.parse(at);
    const next = step.history[index + 1];
    const lasted = LASTING.includes(state) ? (next ? Date.parse(next.at) : end) - from : null;
    const words = [state, lasted !== null && duration(lasted), code && `(${code})`].filter(Boolean).join(" ");
    const bar = track.appendChild(h(lasted === null ? "i.end" : "i", { "data-state": state, title: words }));
    bar.style.left = percent(from - start);
    if (lasted !== null) bar.style.width = percent(lasted);
    return words;
  });
  return h("li", {}, h("span", {}, label(step, steps)), track, h("small", {}, story.join(" → ")));
}

export function timeline({ steps, finished_at }) {
  const times = steps.flatMap((step) => step.history.map((moment) => Date.parse(moment.at)));
  const start = times.reduce((a, b) => Math.min(a, b), Infinity);
  const end = times.reduce((a, b) => Math.max(a, b), finished_at ? Date.parse(finished_at) : Date.now());
  // Of very many steps, those that went wrong matter most.
  const hadTrouble = (step) => step.history.some((moment) => moment.code);
  const shown = steps.length > MAX_ROWS ? steps.toSorted((a, b) => hadTrouble(b) - hadTrouble(a)).slice(0, MAX_ROWS) : steps;
  return [
    shown.map((step) => row(step, steps, start, end)),
    steps.length > shown.length && h("li.muted", {}, `and ${counted(steps.length - shown.length, "more step")}`),
  ];
}
