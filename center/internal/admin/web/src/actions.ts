// Whatever changes the cluster asks first, and shows a refusal where it was asked.

import { button, byId, el, messageOf, type Child } from "./dom.js";

export interface Action {
  title: string;
  explanation: string;
  fields?: Child[];
  verb: string;
  harmless?: boolean;
  run: () => Promise<unknown>;
  done: string;
}

/** Fires "acted" after each attempt, so that what is shown can be read again. */
export const actions = new EventTarget();

export function confirm(action: Action): void {
  const error = el("p", "error");
  error.role = "alert";
  const go = el("button", action.harmless ? "primary" : "danger", action.verb);
  const cancel = button("Cancel", () => dialog.close());
  const form = el("form", "", el("p", "", action.explanation), ...(action.fields ?? []), error, el("footer", "", cancel, go));
  const dialog = open(action.title, form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    go.disabled = true;
    try {
      await action.run();
      dialog.close();
      toast(action.done);
    } catch (cause) {
      error.textContent = messageOf(cause);
      go.disabled = false;
      if (!dialog.open) toast(messageOf(cause));
    }
    actions.dispatchEvent(new Event("acted"));
  };
}

export function show(title: string, content: Child): void {
  const dialog = open(title, content, el("footer", "", button("Close", () => dialog.close())));
}

function open(title: string, ...content: Child[]): HTMLDialogElement {
  const dialog = el("dialog", "panel", el("h3", "", title), ...content);
  dialog.ariaLabel = title;
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

let toastTimer = 0;

function toast(text: string): void {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 5000);
}
