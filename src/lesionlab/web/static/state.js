// Everything that the page knows. Modules change it and call `changed`; the watchers then redraw.
export const state = {
  about: null, // what the server offers
  entries: [], // one for each image
  selected: null,
  pinned: null,
  visits: null, // the two entries whose change is on view
  model: 0,
  bothModels: false,
  filter: "",
  sort: "arrival",
  layers: { outline: true, heatmap: false, axes: false },
  blind: false,
  brushRadius: 16, // in screen pixels
  unsaved: new Set(), // a project's entries whose edits may not have reached its table
  done: [], // edits that Undo takes back
  undone: [],
  notices: new Map(),
  downloadWanted: null,
};

const LABEL_FIELDS = ["diagnosis", "patient_id", "lesion_id", "date", "notes", "diagnosis_source"];
export const inputFields = () => state.about.inputs.map(([name]) => name);
export const labelFields = () => [...new Set([...LABEL_FIELDS, ...inputFields()])];
export const allFields = () => [...labelFields(), "mask", "outline_source", "mm_per_pixel"];

// `record` is what the user says of the image; in a project, `saved` is what the table says.
// `cards` and `jobs` are by model: the latest answer, and the request for the present outline and scale.
export function newEntry(name, file = null) {
  const record = Object.fromEntries(allFields().map((field) => [field, ""]));
  return { name, file, record, saved: null, cards: [], jobs: [], strokes: [] };
}

function withoutOpinion(card) {
  const { image, size, picture, brief, mask, borders, axes, measurements } = card;
  const drawn = card.outline_source === "person" && { mask, borders, axes, measurements };
  return { image, size, picture, brief, status: "blind", reason: "", scores: {}, measurements: {}, mask: "", ...drawn };
}

export function cardOf(entry, model = state.model) {
  const card = entry.cards[model];
  if (!state.blind || !card || card.status === "unreadable") return card;
  card.blinded ??= withoutOpinion(card);
  return card.blinded;
}

export const servedModel = (number = state.model) => state.about.models[number];
export const isCurrent = (entry, model = state.model) => entry.jobs[model]?.done === true;
export const failureOf = (entry, model = state.model) => entry.jobs[model]?.failure;

const watchers = [];
let due = false;

export function watch(...added) {
  watchers.push(...added);
}

export function changed(fields = {}) {
  Object.assign(state, fields);
  if (due) return;
  due = true;
  queueMicrotask(() => {
    due = false;
    for (const watcher of watchers) watcher();
  });
}

// A notice stays until its topic is raised again or cleared. `actions` maps words to functions.
export function notify(topic, text, actions = { Dismiss: () => notify(topic, null) }) {
  if (text) state.notices.set(topic, { text, actions });
  else state.notices.delete(topic);
  changed();
}

export const complain = (error) => notify("problem", error.message);
