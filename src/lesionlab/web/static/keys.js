// Keys that work anywhere on the page, except while typing.
import { isTyping } from "./dom.js";
import { redo, undo } from "./edits.js";
import { move } from "./order.js";
import { state } from "./state.js";

function actionOf({ key, ctrlKey, metaKey, altKey, shiftKey }) {
  const letter = key.toLowerCase();
  if (altKey) return null;
  if (ctrlKey || metaKey) return { z: shiftKey ? redo : undo, y: redo }[letter];
  return { n: () => move(1), p: () => move(-1) }[letter];
}

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const action = state.selected && !isTyping(event) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
