// Changing what the user says of an image, one undoable step at a time.
import { maskAfter } from "./api.js";
import { analysed } from "./queue.js";
import { cardOf, changed, inputFields, state } from "./state.js";

let drawing = Promise.resolve(); // each stroke builds on the one before

export function setFields(entry, fields) {
  const differs = (name) => name in fields && fields[name] !== entry.record[name];
  if (["mask", "mm_per_pixel", ...inputFields()].some(differs)) entry.jobs = [];
  Object.assign(entry.record, fields);
  if (entry.saved) state.unsaved.add(entry);
  changed();
}

// What is `typed` into one field, key by key, is one step.
export function edit(entry, after, { typed = false } = {}) {
  const before = Object.fromEntries(Object.keys(after).map((name) => [name, entry.record[name] ?? ""]));
  if (Object.keys(after).every((name) => after[name] === before[name])) return;
  const last = state.done.at(-1);
  if (typed && last?.typed && last.entry === entry && Object.keys(after)[0] in last.after) last.after = after;
  else state.done.push({ entry, before, after, typed });
  state.undone = [];
  setFields(entry, after);
}

async function replay(from, to, side) {
  await drawing;
  const step = state[from].pop();
  if (!step) return;
  state[to].push(step);
  setFields(step.entry, step[side]);
  changed({ selected: step.entry === state.pinned ? state.selected : step.entry });
}

export const undo = () => replay("done", "undone", "before");
export const redo = () => replay("undone", "done", "after");

// The stroke stays on screen until the outline that includes it has arrived.
export async function draw(entry, model, stroke) {
  entry.strokes = [...entry.strokes, stroke];
  changed();
  const centred = { ...stroke, points: stroke.points.map((point) => point.map((value) => value - 0.5)) };
  const applied = drawing.then(async () => {
    if (!entry.record.mask) await analysed(entry, model);
    const base = stroke.tool === "outline" ? "" : entry.record.mask || cardOf(entry, model).mask;
    edit(entry, { mask: await maskAfter(centred, entry, base), outline_source: "person" });
  });
  drawing = applied.catch(() => {});
  try {
    await applied;
    await analysed(entry, model);
  } finally {
    entry.strokes = entry.strokes.filter((other) => other !== stroke);
    changed();
  }
}
