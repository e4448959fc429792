// Saving a review. The sheet has the rows and columns that the command line writes.

import { getText } from "./api.js";
import { h } from "./dom.js";
import { NO_MODEL, gapWords, nameOf, usedNoModel } from "./words.js";

const COLUMNS = ["file", "status", "kind", "severity", "message", "quote", "suggestion", "page", "rules", "agents", "review"];
const MAX_CELL_LENGTH = 32000; // Excel spills a longer one into rows of its own

// A spreadsheet would run a formula, and would round a long number.
function cell(value) {
  const text = String(value ?? "").replace(/[\s\p{Cc}]+/gu, " ").trim();
  const guard = /^([=+\-@＝＋－＠]|\d{16,}$)/.test(text) ? "'" : "";
  return `"${guard}${text.slice(0, MAX_CELL_LENGTH).replaceAll('"', '""')}${text.length > MAX_CELL_LENGTH ? "…" : ""}"`;
}

function sheet(review) {
  const rows = [
    ...(review.findings.length ? [] : [{ kind: "none", message: review.gaps.length ? "No findings in what was reviewed" : "No findings" }]),
    ...(usedNoModel(review) ? [{ kind: "notice", message: `No model was used. ${NO_MODEL}` }] : []),
    ...review.gaps.map((gap) => ({ kind: "gap", message: gapWords(gap), page: gap.page })),
    ...review.findings.map((f) => ({ ...f, kind: "finding", page: f.location?.page, rules: f.rules.join(", "), agents: f.agents.join(", ") })),
  ];
  const common = { file: nameOf(review), status: review.status, review: review.id };
  const lines = rows.map((row) => COLUMNS.map((column) => cell(common[column] ?? row[column])));
  // Without the byte order mark, Excel reads the file in the system's code page.
  return `\ufeff${[COLUMNS, ...lines].join("\r\n")}\r\n`;
}

function save(review, extension, content) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: `${nameOf(review).split("/").pop()}.${extension}` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
}

export const downloads = {
  "Findings as CSV": (review) => save(review, "review.csv", sheet(review)),
  "Report as JSON": (review) => save(review, "review.json", JSON.stringify(review, null, 2)),
  "Extracted text": async (review) => save(review, "txt", await getText(review.id)),
};
