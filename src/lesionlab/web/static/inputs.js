// The age, sex and whatever else the served models take beside the image.
import { byId, changeDetector, element, sentence, setText } from "./dom.js";
import { edit } from "./edits.js";
import { state } from "./state.js";

const newInputs = changeDetector();

function field([name, levels], position) {
  const choices = element(
    "datalist",
    { id: `levels-${position}` },
    ...levels.map((value) => element("option", { value })),
  );
  const input = element("input", { type: "text", name, maxLength: 200, autocomplete: "off" });
  input.inputMode = levels.length ? "text" : "decimal";
  input.setAttribute("list", choices.id);
  // Not at each key, since an age of 6 on the way to 61 would be scored.
  input.onchange = () => edit(input.entry, { [name]: input.value.trim() });
  return element("label", {}, sentence(name).slice(0, -1), input, choices);
}

export function showInputs() {
  const { selected: entry, about } = state;
  const panel = byId("inputs");
  panel.hidden = !about.inputs.length;
  if (newInputs(about.inputs)) panel.querySelector(".fields").replaceChildren(...about.inputs.map(field));
  if (!entry) return;
  for (const input of panel.querySelectorAll("input")) {
    const value = entry.record[input.name] ?? "";
    if (input.entry !== entry || input.shown !== value) Object.assign(input, { entry, value, shown: value });
  }
  const names = about.inputs.map(([name]) => name);
  const given = names.filter((name) => entry.record[name]).map((name) => `${name} ${entry.record[name]}`);
  setText(panel.querySelector("summary"), given.length ? `Scored with ${given.join(", ")}` : `Add ${names.join(", ")}`);
}
