// Short messages in a corner of the page.

import { inWords } from "./words.js";

const maxNotices = 4;
const shownForMs = 6000;

export function notify(text: string, tone: "good" | "bad" = "good"): void {
  const notices = document.getElementById("notices")!;
  const notice = Object.assign(document.createElement("p"), { className: tone, textContent: text });
  notices.append(notice);
  if (notices.childElementCount > maxNotices) notices.firstElementChild?.remove();
  setTimeout(() => notice.remove(), shownForMs);
}

/** Runs an action, says why if it fails, and reports whether it worked. */
export async function attempt(action: () => unknown): Promise<boolean> {
  try {
    await action();
    return true;
  } catch (error) {
    notify(inWords(error), "bad");
    return false;
  }
}
