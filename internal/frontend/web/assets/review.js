// Colours a diff, and keeps the comments on its lines until the review is sent.

import { colour } from "./syntax.js";

const main = document.getElementById("main");
const diff = () => main.querySelector(".files");
const review = () => document.querySelector("[data-review]");
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

// shown has the commit and the wording of the last diff that the page had.
let shown;

// The comments are kept in the tab, by the key of their line, as a review may take in several pages.
const storage = `review ${document.body.dataset.user} ${location.pathname}`;
let drafts = {};
try {
  drafts = JSON.parse(sessionStorage.getItem(storage)) ?? {};
} catch {} // where the browser refuses its storage, they last as long as the page
const written = () => Object.entries(drafts).filter(([, draft]) => draft.text.trim());

// A line's key has no commit, so a comment stays on a line that a later commit leaves as it was.
function placeOf(row) {
  const removed = row.matches(".del");
  const place = {
    file: row.closest(".file").dataset.path,
    line: row.cells[removed ? 0 : 1].textContent,
    removed,
    code: row.cells[2].textContent,
  };
  return { ...place, key: JSON.stringify(place), commit: shown.commit };
}

// A comment on a line that the branch does not have goes to the agent with the line quoted.
const isOnBranch = (draft) => !draft.removed && draft.commit === shown.commit;

function describe(draft) {
  const { removed, earlier } = shown;
  return `${draft.file}:${draft.line}${isOnBranch(draft) ? "" : ` (${draft.removed ? removed : earlier})`}`;
}

// A comment has a field in the review's list and, while the diff has its line, another under that line.
const fieldsOf = (key) => [...document.querySelectorAll("textarea")].filter((field) => field.key === key);

function commentField(key, place, ariaLabel) {
  const field = make("textarea", { key, rows: 2, value: drafts[key]?.text ?? "", ariaLabel });
  field.addEventListener("input", () => {
    drafts[key] = { ...place, text: field.value };
    for (const other of fieldsOf(key)) if (other !== field) other.value = field.value;
    if (field.closest("#drafts")) store();
    else save();
  });
  return field;
}

function store() {
  try {
    sessionStorage.setItem(storage, JSON.stringify(drafts));
  } catch {}
}

function listItem([key, draft]) {
  const label = describe(draft);
  return make("li", {}, make("code", {}, label), commentField(key, draft, label), discardButton(key));
}

// save stores the comments, and lists them again.
function save() {
  store();
  document.getElementById("drafts")?.replaceChildren(...written().map(listItem));
  const finish = document.getElementById("finish");
  if (!finish) return;
  finish.hidden = written().length === 0;
  finish.querySelector("span").textContent = written().length;
}

function discard(key) {
  delete drafts[key];
  for (const row of main.querySelectorAll(".comment")) if (row.key === key) row.remove();
}

function discardButton(key, focusNext = review().querySelector("textarea")) {
  const onclick = () => {
    discard(key);
    save();
    focusNext.focus();
  };
  return make("button", { type: "button", className: "button", onclick }, shown.discard);
}

function openComment(row) {
  if (row.nextElementSibling?.matches(".comment")) return row.nextElementSibling.querySelector("textarea");
  const place = placeOf(row);
  const button = row.querySelector("button");
  const field = commentField(place.key, place, button.ariaLabel);
  field.addEventListener("keydown", (event) => event.key === "Escape" && button.focus());
  const cell = make("td", { colSpan: 3 }, make("div", {}, field, discardButton(place.key, button)));
  row.after(make("tr", { className: "comment", key: place.key }, cell));
  return field;
}

// Each file is one stop of the Tab key, and the arrows move among its lines.
function addButtons(table) {
  const buttons = [];
  for (const row of table.querySelectorAll(".add, .del, .same")) {
    const { line, key, removed } = placeOf(row);
    const ariaLabel = `${shown.comment} ${line}${removed ? ` (${shown.removed})` : ""}`;
    const button = make("button", { type: "button", tabIndex: buttons.length ? -1 : 0, ariaLabel }, line);
    button.addEventListener("click", () => openComment(row).focus());
    row.cells[removed ? 0 : 1].replaceChildren(button);
    buttons.push(button);
    if (!drafts[key]?.text) continue;
    drafts[key].commit = shown.commit;
    openComment(row);
  }
  table.addEventListener("keydown", (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const at = buttons.indexOf(event.target);
    if (!step || at < 0 || !buttons[at + step]) return;
    event.preventDefault();
    buttons[at + step].focus();
  });
}

// A file is coloured when it comes near the screen.
const approaching = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      approaching.unobserve(target);
      colour(target, target.closest(".file").dataset.path);
    }
  },
  { rootMargin: "100%" },
);

// An update leaves the diff alone, unless it brings another.
let prepared;

function prepare() {
  if (diff()?.id === prepared) return;
  prepared = diff()?.id;
  if (!diff()) return;
  if (shown && shown.commit !== diff().dataset.commit) document.documentElement.dataset.moved = "";
  shown = { ...diff().dataset };
  for (const table of main.querySelectorAll(".code")) {
    approaching.observe(table);
    if (review()) addButtons(table);
  }
  if (review()) save();
}

// resumeComment moves the focus from a field that an update has removed to the nearest one of the same comment.
function resumeComment(removed) {
  const fields = fieldsOf(removed.key);
  const field = removed.closest("li") ? fields[0] : fields.at(-1);
  field?.focus();
  field?.setSelectionRange(removed.selectionStart, removed.selectionEnd);
}

prepare();
main.addEventListener("redrawn", ({ detail: { focused } }) => {
  prepare();
  if (focused.key && !focused.isConnected) resumeComment(focused);
});

document.addEventListener(
  "formdata",
  ({ target, formData }) => {
    if (target !== review()) return;
    const paragraphs = [formData.get("text")];
    for (const [, draft] of written()) {
      if (isOnBranch(draft)) formData.append("at", `${describe(draft)}: ${draft.text}`);
      else paragraphs.push(`${describe(draft)}: ${draft.text}\n\n    ${draft.code.slice(0, 200)}`);
    }
    formData.set("text", paragraphs.join("\n\n").trim());
  },
  true,
);

// The form is reset once the server has taken it.
document.addEventListener("reset", ({ target }) => {
  if (target !== review()) return;
  for (const row of main.querySelectorAll(".comment")) row.remove();
  drafts = {};
  save();
});
