// The selected image's diagnosis and details.
import { byId, changeDetector, element, setText } from "./dom.js";
import { edit } from "./edits.js";
import { move } from "./order.js";
import { cardOf, isCurrent, servedModel, state } from "./state.js";

// The letters are those that no other action uses.
const KEYS = [..."1234567890qwrtyuisdfghjkl"];
const TEXT_FIELDS = ["patient_id", "lesion_id", "date", "notes"];
const SOURCES = {
  person: "Given by a person",
  "person (blind)": "Given by a person, blind",
  model: "Accepted from the model",
};
const ownDiagnoses = new Map(); // by their lower case, in order of arrival so that keys stay put
const newChoices = changeDetector();
const newDiagnosis = changeDetector();

function choices() {
  const classes = servedModel(0).class_order;
  const known = classes.map((name) => name.toLowerCase());
  return [...classes, ...[...ownDiagnoses].filter(([lower]) => !known.includes(lower)).map(([, name]) => name)];
}

function diagnose(diagnosis, entry = state.selected) {
  const source = state.blind && !entry.opinionSeen ? "person (blind)" : "person";
  edit(entry, { diagnosis, diagnosis_source: diagnosis && source });
}

export function diagnosisAction(key) {
  const name = choices()[KEYS.indexOf(key)];
  return name && (() => diagnose(name));
}

export function acceptDiagnosis() {
  const diagnosis = cardOf(state.selected)?.prediction;
  if (diagnosis) edit(state.selected, { diagnosis, diagnosis_source: "model" });
}

export function acceptOutline() {
  const entry = state.selected;
  const mask = isCurrent(entry) && !entry.record.mask && !entry.strokes.length && cardOf(entry).mask;
  if (mask) edit(entry, { mask, outline_source: "model" });
}

function choiceButton(name, position) {
  const key = KEYS[position];
  const properties = { value: name, title: servedModel(0).classes[name] ?? name, onclick: () => diagnose(name) };
  return element(
    "button",
    { ...properties, ariaKeyShortcuts: key },
    key ? element("kbd", { ariaHidden: true }, key) : "",
    name,
  );
}

export function showLabels() {
  const entry = state.selected;
  if (!entry) return;
  for (const { record } of state.entries) {
    const lower = record.diagnosis.toLowerCase();
    if (lower && !ownDiagnoses.has(lower) && ownDiagnoses.size < KEYS.length) ownDiagnoses.set(lower, record.diagnosis);
  }
  const { record } = entry;
  if (newChoices(...choices())) byId("diagnoses").replaceChildren(...choices().map(choiceButton));
  for (const button of byId("diagnoses").children)
    button.ariaPressed = button.value.toLowerCase() === record.diagnosis.toLowerCase();
  if (newDiagnosis(entry, record.diagnosis)) Object.assign(byId("diagnosis"), { value: record.diagnosis, entry });
  setText(byId("diagnosis-source"), SOURCES[record.diagnosis_source] ?? "");
  byId("accept-diagnosis").ariaDisabled = !cardOf(entry)?.prediction;
  byId("accept-outline").ariaDisabled = Boolean(record.mask) || !cardOf(entry)?.mask;
  // A spreadsheet may have respelled the date, and a date field would show that as empty.
  if (document.activeElement !== byId("date"))
    byId("date").type = /^(\d{4}-\d\d-\d\d)?$/.test(record.date) ? "date" : "text";
  for (const name of TEXT_FIELDS) if (byId(name).value.trim() !== record[name]) byId(name).value = record[name];
}

export function listenToLabels() {
  byId("diagnosis").onchange = ({ target }) => diagnose(target.value.trim(), target.entry);
  for (const name of TEXT_FIELDS) {
    byId(name).oninput = ({ target }) => edit(state.selected, { [name]: target.value.trim() }, { typed: true });
  }
  // Enter and Escape leave a field, so that the single keys work again.
  byId("labels").onkeydown = byId("inputs").onkeydown = (event) => {
    if (event.key !== "Escape" && !(event.key === "Enter" && event.target.matches("input"))) return;
    event.preventDefault();
    byId("next").focus();
  };
  byId("accept-diagnosis").onclick = acceptDiagnosis;
  byId("accept-outline").onclick = acceptOutline;
  byId("previous").onclick = () => move(-1);
  byId("next").onclick = () => move(1);
}
