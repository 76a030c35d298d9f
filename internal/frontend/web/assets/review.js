// Colours a diff, and keeps the comments on its lines until the review is sent.

import { colour } from "./syntax.js";

const main = document.getElementById("main");
const diff = () => main.querySelector(".files");
const review = () => main.querySelector("[data-review]");
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

// The comments are kept in the tab, by the key of their line, as a review may take in several pages.
const storage = `review ${document.body.dataset.user} ${location.pathname}`;
let drafts = {};
try {
  drafts = JSON.parse(sessionStorage.getItem(storage)) ?? {};
} catch {} // where the browser refuses its storage, they last as long as the page
const written = () => Object.entries(drafts).filter(([, draft]) => draft.text.trim());

function placeOf(row) {
  const removed = row.matches(".del");
  const place = {
    commit: review().dataset.commit,
    file: row.closest(".file").dataset.path,
    line: row.cells[removed ? 0 : 1].textContent,
    removed,
  };
  return { ...place, key: JSON.stringify(place), code: row.cells[2].textContent };
}

// A comment on a line that the branch does not have goes to the agent with the line quoted.
const isOnBranch = (draft) => !draft.removed && draft.commit === review().dataset.commit;

function describe(draft) {
  const { removed, earlier } = diff().dataset;
  return `${draft.file}:${draft.line}${isOnBranch(draft) ? "" : ` (${draft.removed ? removed : earlier})`}`;
}

function save() {
  try {
    sessionStorage.setItem(storage, JSON.stringify(drafts));
  } catch {}
  const item = ([key, draft]) =>
    make("li", {}, make("code", {}, describe(draft)), make("p", {}, draft.text), discardButton(key));
  document.getElementById("drafts").replaceChildren(...written().map(item));
  const finish = document.getElementById("finish");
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
  return make("button", { type: "button", className: "button", onclick }, diff().dataset.discard);
}

function openComment(row) {
  if (row.nextElementSibling?.matches(".comment")) return row.nextElementSibling.querySelector("textarea");
  const place = placeOf(row);
  const button = row.querySelector("button");
  const field = make("textarea", { rows: 2, value: drafts[place.key]?.text ?? "", ariaLabel: button.ariaLabel });
  field.addEventListener("input", () => {
    drafts[place.key] = { ...place, text: field.value };
    save();
  });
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
    const ariaLabel = `${diff().dataset.comment} ${line}${removed ? ` (${diff().dataset.removed})` : ""}`;
    const button = make("button", { type: "button", tabIndex: buttons.length ? -1 : 0, ariaLabel }, line);
    button.addEventListener("click", () => openComment(row).focus());
    row.cells[removed ? 0 : 1].replaceChildren(button);
    buttons.push(button);
    if (drafts[key]?.text) openComment(row);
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
  for (const table of main.querySelectorAll(".code")) {
    approaching.observe(table);
    if (review()) addButtons(table);
  }
  if (review()) save();
}

prepare();
new MutationObserver(prepare).observe(main, { childList: true, subtree: true });

main.addEventListener(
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
main.addEventListener("reset", ({ target }) => {
  if (target !== review()) return;
  for (const row of main.querySelectorAll(".comment")) row.remove();
  drafts = {};
  save();
});
