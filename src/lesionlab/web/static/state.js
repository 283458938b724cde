// Everything that the page knows. Modules change it and call `changed`; the watchers then redraw.
export const state = {
  about: null, // what the server offers
  entries: [], // one for each image
  selected: null,
  pinned: null,
  model: 0,
  bothModels: false,
  filter: "",
  sort: "arrival",
  layers: { outline: true, heatmap: false, axes: false },
  done: [], // edits that Undo takes back
  undone: [],
  notices: new Map(),
  downloadWanted: null,
};

// `record` is what the user says of the image. `cards` and `jobs` are by model: the latest
// answer, and the request for the present outline and scale.
export function newEntry(name, file) {
  const record = { mask: "", outline_source: "", mm_per_pixel: "" };
  return { name, file, record, cards: [], jobs: [], strokes: [] };
}

export const servedModel = (number = state.model) => state.about.models[number];
export const cardOf = (entry, model = state.model) => entry.cards[model];
export const isCurrent = (entry, model = state.model) => entry.jobs[model]?.done === true;
export const failureOf = (entry, model = state.model) => entry.jobs[model]?.failure;

const watchers = [];
let due = false;

export function watch(watcher) {
  watchers.push(watcher);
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
