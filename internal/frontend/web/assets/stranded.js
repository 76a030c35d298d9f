// An update may remove a form that has unsent text, as the end of a run removes the one that steers it. Such a form is
// stranded: it is held in a corner, where it still works, until it is sent or discarded, or the page has it again.

import { dropDraft, isChanged } from "./drafts.js";

const held = document.getElementById("held");
const hasText = (form) => [...form.querySelectorAll("textarea[name], input[name]:not([type=hidden])")].some(isChanged);

// formsInUse lists the forms with unsent text. Those in dialogs are left out, since an open dialog is held already.
export const formsInUse = (within) =>
  [...within.querySelectorAll("form[id][method=post]")].filter((form) => !form.closest("dialog") && hasText(form));

export function strand(form) {
  const dialog = held.querySelector("template").content.firstElementChild.cloneNode(true);
  const discard = dialog.querySelector("button");
  discard.before(form);
  discard.addEventListener("click", () => {
    dropDraft(form);
    dialog.close();
  });
  dialog.addEventListener("close", () => {
    const hadFocus = dialog.contains(document.activeElement) || document.activeElement === document.body;
    dialog.remove();
    if (hadFocus) document.getElementById("main").focus({ preventScroll: true });
  });
  dialog.open = true; // show() would move the focus
  held.append(dialog);
}

// releaseStranded lets go of the forms that a page has again. Their drafts fill the page's own.
export function releaseStranded(page) {
  for (const form of held.querySelectorAll(".stranded form")) {
    if (page.getElementById(form.getAttribute("id"))) form.closest("dialog").remove();
  }
}
