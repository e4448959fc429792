// Building elements. A string only ever becomes a text node or an attribute's value, never markup.

export const byId = (id) => document.getElementById(id);

// h("p.note.high", {title: "…", onclick() {…}}, ...children). Children may be nested lists, or false for none.
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null) element.setAttribute(name, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child) element.append(child);
  return element;
}

// Refills an element only when `state` has changed, so that focus, selection and animations survive an update.
export function refill(element, state, build) {
  const key = JSON.stringify(state);
  if (element.shownState === key) return;
  element.shownState = key;
  fill(element, build());
}

export function announce(text) {
  byId("announcer").textContent = text;
}

// Browsers choose the shapes of Han characters by language.
export function languageOf(text) {
  const sample = text.slice(0, 2000);
  if (/\p{Script=Hiragana}/u.test(sample)) return "ja";
  if (/\p{Script=Hangul}/u.test(sample)) return "ko";
  return /\p{Script=Han}/u.test(sample) ? "zh" : null;
}
