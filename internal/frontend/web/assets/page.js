// Fetches the page again and changes it in place, around what the reader is doing.

import { isChanged, restoreDrafts } from "./drafts.js";
import { formsInUse, releaseStranded, strand } from "./stranded.js";
import { Idiomorph } from "./vendor/idiomorph-0.8.0.js";

export const main = document.getElementById("main");
export const parse = (text) => new DOMParser().parseFromString(text, "text/html");

// What the reader has opened or closed stays so.
const toggled = new WeakSet();

const callbacks = {
  beforeNodeMorphed(old, next) {
    if (old.nodeType === Node.TEXT_NODE && next.data.startsWith(old.data)) {
      old.appendData(next.data.slice(old.length)); // replacing the text would drop a selection in it
      return false;
    }
    if (old.matches?.("[data-keep]")) return false;
    // A script has added to it, and its id changes with what the server puts in it.
    if (old.matches?.("[data-frozen]") && old.id === next.id) return false;
    if (old.matches?.("input[name]:not([type=hidden]), textarea, select")) {
      if (old.name === next.name && (old === document.activeElement || isChanged(old))) return false;
    }
    return !old.isEqualNode(next);
  },
  beforeNodeRemoved: (node) => !node.matches?.("[data-keep]"),
  beforeAttributeUpdated: (name, e) =>
    !(name === "open" && toggled.has(e)) && !(name === "aria-busy" && e.matches("form")),
};

let latest;

// redraw shows the newest page that was fetched. It then sends the event "redrawn", with what had the focus.
export function redraw() {
  if (!latest) return;
  const page = latest.cloneNode(true);
  for (const dialog of document.querySelectorAll("#held > dialog")) page.getElementById(dialog.id)?.remove();
  const tails = [...main.querySelectorAll(".output")].filter((e) => e.scrollHeight - e.scrollTop - e.clientHeight < 30);
  const focused = document.activeElement;
  const inUse = formsInUse(main);
  releaseStranded(page);
  document.title = page.title;
  document.body.dataset.user = page.body.dataset.user;
  document.body.toggleAttribute("data-read-only", page.body.hasAttribute("data-read-only"));
  document.documentElement.lang = page.documentElement.lang;
  document.documentElement.dataset.theme = page.documentElement.dataset.theme;
  Idiomorph.morph(document.body, [...page.body.childNodes], { morphStyle: "innerHTML", callbacks });
  restoreDrafts(main);
  for (const form of inUse) if (!document.getElementById(form.getAttribute("id"))) strand(form);
  for (const e of tails) e.scrollTop = e.scrollHeight;
  if (focused !== document.activeElement) refocus(focused);
  main.dispatchEvent(new CustomEvent("redrawn", { detail: { focused } }));
}

// successorOf finds an element in the page by its id or, for a field, by its form's id and its name.
function successorOf(element) {
  if (element.isConnected) return element;
  const form = document.getElementById(element.closest("form")?.getAttribute("id"));
  return document.getElementById(element.id) ?? form?.elements.namedItem(element.name);
}

// refocus gives the focus back to an element, or to what has taken its place.
export function refocus(element) {
  const target = successorOf(element) ?? main;
  target.focus({ preventScroll: true });
  if (target.matches("textarea")) target.setSelectionRange(element.selectionStart, element.selectionEnd);
}

let running;
let queued;

// refresh asks for the page again: one request at a time, and one more for all the news that comes meanwhile.
// It waits for that one request and no later one, since a page that polls a slow server always has one under way.
export function refresh() {
  queued ??= Promise.allSettled([running]).then(() => {
    queued = undefined;
    running = fetchPage();
    return running;
  });
  return queued;
}

async function fetchPage() {
  const response = await fetch(location.href).catch(() => null);
  const text = await response?.text().catch(() => null);
  if (!text) return; // the stream says that the daemon is away, and asks again when it is back
  if (response.status === 401) return location.reload(); // the session has ended; the drafts are stored
  const page = parse(text);
  if (!page.getElementById("main")) return;
  latest = page;
  redraw();
}

document.addEventListener("click", (event) => {
  const summary = event.target.closest("summary");
  if (summary) toggled.add(summary.parentElement);
});

// reveal opens the subtask that the address names.
export function reveal() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (target?.matches("details")) toggled.add(Object.assign(target, { open: true }));
  if (target?.matches("input")) target.focus();
}
