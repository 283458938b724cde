// Keys that work anywhere on the page, except while typing.
import { isTyping } from "./dom.js";
import { redo, undo } from "./edits.js";
import { acceptDiagnosis, acceptOutline, diagnosisAction } from "./labels.js";
import { move } from "./order.js";
import { mainView } from "./panes.js";
import { state } from "./state.js";

const { tools } = mainView;
const REPEATING = {
  n: () => move(1),
  p: () => move(-1),
  "[": () => tools.resizeBrush(1 / 1.25),
  "]": () => tools.resizeBrush(1.25),
};
const SINGLE = {
  a: acceptDiagnosis,
  o: acceptOutline,
  b: () => tools.choose("brush"),
  e: () => tools.choose("eraser"),
};

function actionOf({ key, ctrlKey, metaKey, altKey, shiftKey, repeat }) {
  const letter = key.toLowerCase();
  if (altKey) return null;
  if (ctrlKey || metaKey) return { z: shiftKey ? redo : undo, y: redo }[letter];
  return REPEATING[letter] ?? (!repeat && (SINGLE[letter] ?? diagnosisAction(letter)));
}

export function listenForKeys() {
  document.addEventListener("keydown", (event) => {
    const action = state.selected && !state.visits && !isTyping(event) && actionOf(event);
    if (!action) return;
    event.preventDefault();
    action();
  });
}
