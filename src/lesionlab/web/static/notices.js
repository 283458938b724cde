import { byId, changeDetector, element } from "./dom.js";
import { state } from "./state.js";

const differs = changeDetector();

export function showNotices() {
  const notices = [...state.notices.values()];
  if (!differs(...notices)) return;
  byId("notices").replaceChildren(
    ...notices.map(({ text, actions }) =>
      element(
        "p",
        { className: "note" },
        element("span", {}, text),
        ...Object.entries(actions).map(([words, onclick]) => element("button", { onclick }, words)),
      ),
    ),
  );
}
