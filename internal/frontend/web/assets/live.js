// Keeps a page up to date and sends its forms in place. Every page works without it.

const root = document.documentElement;
const main = document.getElementById("main");
const parse = (text) => new DOMParser().parseFromString(text, "text/html");

// What the reader has opened or closed stays so.
const toggled = new WeakSet();
const sending = new WeakSet();

// morph makes a node like another while keeping its elements, and so the focus, the scroll and what is being typed.
function morph(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  if (old.matches(".sheet:popover-open") || old.isEqualNode(next)) return;
  const own = (name) => name === "open" && toggled.has(old);
  for (const { name } of [...old.attributes]) if (!own(name) && !next.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of next.attributes)
    if (!own(name) && old.getAttribute(name) !== value) old.setAttribute(name, value);

  const key = (node) => `${node.nodeName}#${node.getAttribute?.("id") ?? ""}`;
  const spare = Map.groupBy(
    [...old.childNodes].filter((node) => !node.matches?.("[data-answer]")),
    key,
  );
  const pairs = [...next.childNodes].map((node) => [spare.get(key(node))?.shift(), node]);
  for (const node of [...spare.values()].flat()) node.remove();
  // An element that is moved loses its focus, so it is the text around it that moves.
  let at = old.firstChild;
  for (const [kept, node] of pairs) {
    while (at && at !== kept && (at.nodeType === Node.TEXT_NODE || at.matches?.("[data-answer]"))) at = at.nextSibling;
    if (kept) morph(kept, node);
    if (kept && kept === at) at = at.nextSibling;
    else old.insertBefore(kept ?? node, at);
  }
}

function show(page) {
  const next = page.getElementById("main");
  if (!next) return location.reload(); // the session has ended
  const tails = [...main.querySelectorAll(".output")].filter((e) => e.scrollHeight - e.scrollTop - e.clientHeight < 30);
  document.title = page.title;
  morph(main, next);
  for (const e of tails) e.scrollTop = e.scrollHeight;
}

let busy = false;
let stale = false;

// refresh asks for the page again: one request at a time, and one more if there was news meanwhile.
async function refresh() {
  stale = true;
  if (busy) return;
  busy = true;
  try {
    while (stale) {
      stale = false;
      const response = await fetch(location.href);
      const page = parse(await response.text());
      if (response.status === 401 || page.getElementById("main")) show(page);
    }
  } catch {
    // The stream says that the daemon is away, and brings the page up to date when it is back.
  } finally {
    busy = false;
  }
}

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

// answer shows a refusal beside the form, which keeps what was typed.
function answer(form, content) {
  const box = document.createElement("div");
  box.className = "trouble";
  box.dataset.answer = "";
  box.setAttribute("role", "alert");
  box.append(...content);
  form.append(box);
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (form.getAttribute("action") !== "/do") return;
  event.preventDefault();
  if (sending.has(form)) return;
  sending.add(form);
  form.querySelector("[data-answer]")?.remove();
  form.ariaBusy = "true";
  try {
    const response = await fetch("/do", {
      method: "POST",
      body: new URLSearchParams(new FormData(form, event.submitter)),
    });
    const text = await response.text();
    if (!response.redirected) {
      const problem = response.headers.get("Content-Type")?.includes("json") && JSON.parse(text);
      return answer(
        form,
        problem
          ? [`${problem.detail}: ${problem.hint}`]
          : (parse(text).getElementById("trouble")?.childNodes ?? [response.statusText]),
      );
    }
    if (new URL(response.url).pathname !== location.pathname) return location.assign(response.url);
    form.reset();
    if (form.matches(":popover-open")) form.hidePopover();
    await refresh();
  } catch {
    answer(form, [document.querySelector(".pulse .off").textContent]);
  } finally {
    sending.delete(form);
    form.ariaBusy = null;
  }
});

document.addEventListener("input", (event) => {
  const form = event.target.closest("#filters");
  if (!form) return;
  const query = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  history.replaceState(null, "", query.size ? `?${query}` : location.pathname);
  refresh();
});

document.addEventListener("click", (event) => {
  const summary = event.target.closest("summary");
  if (summary) toggled.add(summary.parentElement);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) return event.target.form?.requestSubmit();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.closest("input, textarea, select, .sheet")) return;
  const target = [...document.querySelectorAll("[data-key]")].find((e) => e.dataset.key === event.key);
  if (!target && event.key !== "/") return;
  event.preventDefault();
  if (!target) location.assign("/missions#search");
  else if (target.matches("a")) target.click();
  else target.focus();
});

// A link to a subtask opens it.
function reveal() {
  const target = document.getElementById(decodeURIComponent(location.hash.slice(1)));
  if (target?.matches("details")) toggled.add(Object.assign(target, { open: true }));
  if (target?.matches("input")) target.focus();
}

reveal();
addEventListener("hashchange", reveal);
for (const e of main.querySelectorAll(".output")) e.scrollTop = e.scrollHeight;
