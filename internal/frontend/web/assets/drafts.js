// Stores what is typed in a form until it is saved, so that it outlives the form's elements and the page itself.
// A draft is { fields, key }: the values that differ from the page's, and the idempotency key once it was sent.

const nameOf = (form) => ["draft", document.body.dataset.user, location.pathname, form.getAttribute("id")].join(" ");
const takesDraft = (form) => form?.matches("form[id][method=post]");
const controlsOf = (form) => [...form.querySelectorAll("input[name]:not([type=hidden]), textarea[name], select[name]")];
const isToggle = (control) => control.type === "checkbox" || control.type === "radio";

export function isChanged(control) {
  if (isToggle(control)) return control.checked !== control.defaultChecked;
  if (!control.matches("select")) return control.value !== control.defaultValue;
  return control.value !== ((control.querySelector("[selected]") ?? control.options[0])?.value ?? "");
}

// The browser may refuse its storage, or run out of it. A draft then lasts as long as the page.
const inMemory = new Map();

function read(form) {
  try {
    return inMemory.get(nameOf(form)) ?? JSON.parse(sessionStorage.getItem(nameOf(form))) ?? {};
  } catch {
    return {};
  }
}

function write(form, draft) {
  inMemory.set(nameOf(form), draft);
  try {
    sessionStorage.setItem(nameOf(form), JSON.stringify(draft));
  } catch {}
}

export function saveDraft(form) {
  if (!takesDraft(form)) return;
  const fields = {};
  for (const control of controlsOf(form).filter((c) => isChanged(c) && !isToggle(c))) {
    fields[control.name] = control.value;
    // An edit goes with the value that it was made from, by which the server tells a clash.
    const original = form.elements.namedItem(`was:${control.name}`);
    if (original) fields[original.name] = original.value;
  }
  write(form, { ...read(form), fields });
}

export function restoreDrafts(within) {
  for (const form of [...within.querySelectorAll("form")].filter(takesDraft)) {
    for (const [name, value] of Object.entries(read(form).fields ?? {})) {
      const control = form.elements.namedItem(name);
      if (control && control.value !== value) control.value = value;
    }
  }
}

export const dropDraft = (form) => write(form, {});

export function dropAllDrafts() {
  try {
    sessionStorage.clear();
  } catch {}
}

// keyOf is the same for every try at sending a form, until dropKey.
export function keyOf(form) {
  const draft = read(form);
  draft.key ??= crypto.getRandomValues(new Uint32Array(4)).join("-");
  write(form, draft);
  return draft.key;
}

export const dropKey = (form) => write(form, { ...read(form), key: undefined });

document.addEventListener("input", (event) => saveDraft(event.target.form));
restoreDrafts(document);
