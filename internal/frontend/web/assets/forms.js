// Sends forms in place. The server answers with a redirect, or with a page whose #trouble says why it refused.

import { dropAllDrafts, dropDraft, dropKey, keyOf, saveDraft } from "./drafts.js";
import { parse, refresh } from "./page.js";

const UNAVAILABLE = [502, 503, 504];
const wording = (name) => document.getElementById("held").dataset[name];
const bodyOf = (form, submitter) => new URLSearchParams(new FormData(form, submitter));

// answer shows a message in the form, which keeps what was typed.
function answer(form, content) {
  form.querySelector("[data-answer]")?.remove();
  const box = document.createElement("div");
  box.className = "trouble";
  box.dataset.answer = "";
  box.dataset.keep = "";
  box.setAttribute("role", "alert");
  box.append(...content);
  form.append(box);
  box.scrollIntoView({ block: "nearest" });
}

// post gives nothing if the request may not have arrived, or may have arrived and its answer not.
async function post(form, body) {
  // The person may have signed in again since the form was opened.
  body.set("seal", document.querySelector(".foot [name=seal]").value);
  try {
    const response = await fetch(form.getAttribute("action"), { method: "POST", body });
    if (response.redirected || !UNAVAILABLE.includes(response.status)) {
      return { response, page: parse(await response.text()) };
    }
  } catch {}
}

// waiting has, for each form that is between two tries, the function that ends the wait.
const waiting = new WeakMap();

// deliver tries until the server answers. It gives up if the form is closed, or is sent again by hand.
async function deliver(form, body) {
  for (let pause = 500; ; pause = Math.min(2 * pause, 5000)) {
    form.ariaBusy = "true";
    const reply = await post(form, body);
    form.ariaBusy = null;
    if (reply) return reply;
    if (!form.querySelector("[data-retrying]")) answer(form, [wording("retrying")]);
    form.querySelector("[data-answer]").dataset.retrying = "";
    const superseded = await new Promise((resolve) => {
      waiting.set(form, () => resolve(true));
      setTimeout(resolve, pause);
    });
    if (superseded || !form.isConnected || form.closest("dialog:not([open])")) return;
  }
}

function refused(form, { response, page }) {
  const trouble = page.getElementById("trouble");
  // After a clash the server sends the values that it has shown, so that saving again replaces only those.
  for (const shown of trouble?.querySelectorAll("input[type=hidden]") ?? []) {
    const own = form.elements.namedItem(shown.name);
    if (own) own.value = shown.value;
    shown.remove();
  }
  answer(form, trouble ? [...trouble.childNodes] : [wording("failed")]);
  saveDraft(form);
  if (trouble?.hasAttribute("data-new-key")) dropKey(form);
  if (response.status !== 401) refresh();
}

// clear empties a form that was sent. A conversation goes on with the same recipient.
function clear(form) {
  const recipient = form.querySelector("select[name=to]");
  const chosen = recipient?.value;
  dropDraft(form);
  form.reset();
  if (recipient) recipient.value = chosen;
}

// textOf is all that was written in a form, with the comments of a review.
const textOf = (form) => String(["text", "at"].map((name) => bodyOf(form).getAll(name)));

async function submit(form, submitter) {
  waiting.get(form)?.();
  const typed = textOf(form);
  const body = bodyOf(form, submitter);
  body.set("key", keyOf(form));
  const reply = await deliver(form, body);
  if (!reply) return;
  if (!reply.response.redirected) return refused(form, reply);
  form.querySelector("[data-answer]")?.remove();
  dropKey(form);
  const address = new URL(reply.response.url);
  const leaves = address.pathname !== location.pathname;
  // What was typed while it was on its way is the start of the next one.
  if (leaves || typed === textOf(form)) clear(form);
  if (leaves) return location.assign(address);
  form.ariaBusy = "true";
  await refresh();
  form.ariaBusy = null;
  form.closest("dialog")?.close();
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.matches("[method=post]")) return;
  if (event.submitter?.getAttribute("formaction") === "/logout") return dropAllDrafts();
  event.preventDefault();
  if (form.ariaBusy !== "true") submit(form, event.submitter);
});

// Boxes are sent one after another, in the order in which they were ticked.
let ticks = Promise.resolve();

document.addEventListener("change", ({ target: box }) => {
  if (!box.matches("[data-box]")) return;
  const { form, checked } = box;
  const body = bodyOf(form);
  body.set("box", box.dataset.box);
  body.set("ticked", checked ? "yes" : "");
  body.delete("key"); // a tick names the state that it wants, so a repeat changes nothing
  ticks = ticks.then(async () => {
    const reply = await deliver(form, body);
    if (reply?.response.redirected) form.querySelector("[data-answer]")?.remove();
    else if (reply) refused(form, reply);
    await refresh();
    box.checked = box.defaultChecked;
  });
});
