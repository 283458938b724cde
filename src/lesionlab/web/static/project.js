// Keeping the page and a project's table in step. One request runs at a time, so that an older
// reading of the table never overtakes a newer edit.
import { projectRecords, projectResults, saveEdit } from "./api.js";
import { byId, counted, setText } from "./dom.js";
import { setFields } from "./edits.js";
import { allFields, changed, newEntry, notify, state } from "./state.js";

const POLL_MILLISECONDS = 2000;
const raised = new Map(); // the server's notices, so that a dismissed one stays away
let saving = null; // the entry whose request is under way
let [version, busy, paused, pollDue] = ["", false, false, false];

const unsavedFields = (entry) => allFields().filter((name) => (entry.record[name] ?? "") !== (entry.saved[name] ?? ""));
const only = (names, record) => Object.fromEntries(names.map((name) => [name, record[name] ?? ""]));

function adoptRecord(entry, record) {
  const unsaved = unsavedFields(entry);
  const theirs = allFields().filter(
    (name) => (record[name] ?? "") !== (entry.saved[name] ?? "") && !unsaved.includes(name),
  );
  if (!theirs.length) return;
  Object.assign(entry.saved, only(theirs, record));
  setFields(entry, only(theirs, record));
  const unaffected = (step) => step.entry !== entry || !theirs.some((name) => name in step.after);
  changed({ done: state.done.filter(unaffected), undone: state.undone.filter(unaffected) });
}

async function poll() {
  const answer = await projectRecords(version);
  const known = new Map(state.entries.map((entry) => [entry.name, entry]));
  for (const [name, record] of answer.records ?? []) {
    if (known.has(name)) adoptRecord(known.get(name), record);
    else state.entries.push({ ...newEntry(name), record: only(allFields(), record), saved: only(allFields(), record) });
  }
  state.selected ??= state.entries.find(({ record }) => !record.diagnosis) ?? state.entries[0];
  version = answer.version;
  for (const [topic, text] of Object.entries(answer.notices)) {
    if (raised.get(topic) !== text) notify(topic, text);
    raised.set(topic, text);
  }
  notify("table", null);
}

function askAbout(entry, theirs) {
  const topic = `conflict ${entry.name}`;
  const settle = (fields) => () => {
    Object.assign(entry, { saved: { ...entry.saved, ...theirs }, inConflict: false });
    setFields(entry, fields);
    notify(topic, null);
  };
  const differences = Object.keys(theirs)
    .filter((name) => !name.endsWith("_source"))
    .map((name) =>
      name === "mask" ? "the outline differs" : `${name} is "${theirs[name]}" there and "${entry.record[name]}" here`,
    );
  entry.inConflict = true;
  notify(
    topic,
    `${entry.name} was changed in another tab or program: ${differences.join("; ") || "its source differs"}.`,
    {
      "Keep mine": settle({}),
      "Take theirs": settle(theirs),
    },
  );
}

async function save(entry) {
  const names = unsavedFields(entry);
  const sent = only(names, entry.record);
  try {
    const answer = await saveEdit(entry.name, only(names, entry.saved), sent);
    for (const name of names) {
      entry.saved[name] = answer.record[name];
      if (entry.record[name] === sent[name]) entry.record[name] = answer.record[name]; // a mask gets its file's name
    }
    if (answer.earlier === version) version = answer.version;
    notify("storage", null);
  } catch (error) {
    if (error.answer?.theirs) return askAbout(entry, error.answer.theirs);
    paused = true;
    state.unsaved.delete(entry); // to the back, so that it cannot hold up the others
    state.unsaved.add(entry);
    notify(
      "storage",
      `Your edit is not saved. ${error.message} It stays on screen, and is saved as soon as it can be.`,
      {},
    );
  }
}

export async function keepSaving() {
  for (const entry of state.unsaved) {
    // An edit that is undone while it is being saved looks saved until the answer comes.
    if (entry !== saving && !unsavedFields(entry).length) state.unsaved.delete(entry);
  }
  const waiting = state.unsaved.size;
  setText(byId("saved"), waiting ? `${counted(waiting, "image")} not saved yet` : "All saved");
  const next = !paused && [...state.unsaved].find((entry) => !entry.inConflict);
  if (busy || !(next || pollDue)) return;
  busy = true;
  saving = next;
  if (next) await save(next);
  else {
    pollDue = false;
    await poll().catch((error) => notify("table", error.message, {}));
  }
  [busy, saving] = [false, null];
  changed();
}

// What the model has said before is enough for the list; a view asks for the whole card.
export async function recallResults() {
  const { model, about } = state;
  const results = await projectResults(model).catch(() => ({}));
  for (const entry of about === state.about ? state.entries : []) {
    if (!Object.hasOwn(results, entry.name) || entry.jobs[model] || state.unsaved.has(entry)) continue;
    entry.cards[model] = { ...results[entry.name], brief: true };
    entry.jobs[model] = { done: true };
  }
}

export async function openProject() {
  document.title = `${state.about.project.name} - lesionlab`;
  await poll().catch((error) => notify("table", error.message, {}));
  setInterval(() => {
    [paused, pollDue] = [false, true];
    keepSaving();
  }, POLL_MILLISECONDS);
}
