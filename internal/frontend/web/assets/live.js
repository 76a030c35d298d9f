// Keeps a page up to date and sends its forms in place. Every page works without it.

import "./dialogs.js";
import "./forms.js";
import { main, refresh, reveal } from "./page.js";

const root = document.documentElement;
let stream;

// A hidden tab lets go of its stream: a browser has only six connections to a server.
function listen() {
  stream?.close();
  if (document.hidden) return;
  const own = new EventSource("/live");
  stream = own;
  own.addEventListener("revision", (event) => {
    root.dataset.link = "on";
    if (event.data !== main.dataset.shows) refresh();
  });
  own.addEventListener("error", () => {
    root.dataset.link = "off";
    if (own.readyState === EventSource.CLOSED) setTimeout(() => own === stream && refresh().then(listen), 2000);
  });
}

listen();
document.addEventListener("visibilitychange", listen);
addEventListener("pagehide", () => stream?.close());
addEventListener("pageshow", (event) => event.persisted && listen());
setInterval(() => !document.hidden && main.hasAttribute("data-ticks") && refresh(), 700);
setInterval(() => !document.hidden && refresh(), 60_000); // for "5 min ago"

document.addEventListener("input", (event) => {
  const form = event.target.closest("#filters");
  if (!form) return;
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  refresh();
});

// When an update takes away the field that has the focus, the next keys were meant for that field, and are no shortcuts.
let fieldWasRemoved = false;

main.addEventListener("redrawn", ({ detail: { focused } }) => {
  if (focused.matches("textarea, input") && document.activeElement === main) fieldWasRemoved = true;
});
for (const type of ["focusin", "pointerdown"]) {
  document.addEventListener(type, () => {
    fieldWasRemoved = false;
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") fieldWasRemoved = false;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return event.target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || fieldWasRemoved) return;
  if (event.target.closest("input, textarea, select") || document.querySelector(":modal")) return;
  const target = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === event.key);
  if (!target && event.key !== "/") return;
  event.preventDefault();
  if (!target) location.assign("/missions#search");
  else if (target.matches("a")) target.click();
  else target.focus();
});

reveal();
addEventListener("hashchange", reveal);
for (const e of main.querySelectorAll(".output")) e.scrollTop = e.scrollHeight;
