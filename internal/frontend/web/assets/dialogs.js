// Opens dialogs. An open one is held outside the part of the page that updates, so it stays as it was opened.

import { dropDraft, restoreDrafts } from "./drafts.js";
import { redraw, refocus, refresh } from "./page.js";

function open(dialog, opener) {
  document.getElementById("held").append(dialog);
  restoreDrafts(dialog);
  dialog.showModal();
  dialog.addEventListener("close", () => putBack(dialog, opener), { once: true });
}

function putBack(dialog, opener) {
  if (dialog.open) return dialog.addEventListener("close", () => putBack(dialog, opener), { once: true });
  dialog.querySelector("[data-answer]")?.remove();
  dialog.querySelector("form")?.reset(); // its draft is stored
  if (opener.isConnected) opener.after(dialog);
  else dialog.remove();
  redraw();
  if (document.activeElement === document.body) refocus(opener);
}

// A browser that knows these commands would carry them out by itself, with no script.
document.addEventListener("click", (event) => {
  const button = event.target.closest("button[commandfor]");
  const dialog = document.getElementById(button?.getAttribute("commandfor"));
  if (!dialog?.matches("dialog")) return;
  event.preventDefault();
  if (button.getAttribute("command") !== "close") return open(dialog, button);
  dialog.close();
  if (button.matches("[data-drops-draft]")) {
    dropDraft(button.form);
    refresh();
  }
});
