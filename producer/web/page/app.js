// Signing in, and showing what the address names: #review=ID, or else the form for a new review.

import { getJson, identity } from "./api.js";
import { startComposing } from "./compose.js";
import { byId } from "./dom.js";
import { markOpenReview, startListing } from "./list.js";
import { closeReview, openReview } from "./review.js";

const addressed = (name) => new URLSearchParams(location.hash.slice(1)).get(name);

// The key must not stay in the address, from where it would be copied and bookmarked.
function takeKeyFromAddress() {
  const key = /^#key=(.+)/.exec(location.hash)?.[1];
  if (!key) return false;
  history.replaceState(null, "", location.pathname + location.search);
  identity.set({ key: decodeURIComponent(key) });
  return true;
}

function showAddressed() {
  const id = addressed("review");
  byId("app").classList.toggle("reading", id !== null);
  byId("compose").hidden = id !== null;
  byId("review").hidden = id === null;
  markOpenReview(id);
  closeReview();
  if (id !== null) openReview(id);
}

// Loading the page again leaves nothing of one identity for the next.
function signOut() {
  identity.set(null);
  location.reload();
}

function askForKey(fault = "") {
  byId("sign-in").hidden = false;
  byId("sign-in-fault").textContent = fault;
  byId("sign-in").elements.key.focus();
}

async function enter() {
  let plans;
  try {
    ({ plans } = await getJson("v1/plans"));
  } catch (problem) {
    if (!problem.isPassing) identity.set(null);
    askForKey(problem.status === 401 ? "The server does not accept this key." : problem.message);
    return;
  }
  if (!byId("app").hidden) return;
  byId("sign-in").reset();
  byId("sign-in").hidden = true;
  byId("app").hidden = false;
  addEventListener("key-refused", signOut);
  startComposing(plans);
  startListing();
  showAddressed();
}

byId("sign-in").addEventListener("submit", (event) => {
  event.preventDefault();
  identity.set(Object.fromEntries([...new FormData(event.target)].map(([name, value]) => [name, value.trim()])));
  enter();
});
byId("sign-out").addEventListener("click", signOut);
byId("skip").addEventListener("click", () => byId("main").focus());
addEventListener("hashchange", () => {
  if (takeKeyFromAddress()) {
    location.reload();
  } else if (!byId("app").hidden) {
    showAddressed();
    byId("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  }
});

takeKeyFromAddress();
if (identity.get()) enter();
else askForKey();
