// Which images the list shows, in what order, and moving among them.
import { cardOf, changed, servedModel, state } from "./state.js";

export function kindOf(entry) {
  const card = cardOf(entry);
  if (!card || card.status === "blind") return "waiting";
  if (card.status !== "ok") return "refused";
  return card.flag === "high" ? "flagged" : "other";
}

const concern = ({ scores }) => servedModel().concerning.reduce((sum, name) => sum + (scores[name] ?? 0), 0);
const pixels = ({ measurements, mm_per_pixel }) =>
  measurements.area_px ?? (measurements.area_mm2 / mm_per_pixel ** 2 || 0);
// By how much the top score leads the second.
function lead({ scores }) {
  const [first, second] = Object.values(scores).sort((a, b) => b - a);
  return first - second;
}

const byCard = (key) => (entry) => (cardOf(entry)?.status === "ok" ? key(cardOf(entry)) : Number.MAX_VALUE);
const SORT_KEYS = {
  concern: byCard((card) => -concern(card)),
  class: byCard(({ prediction }) => servedModel().class_order.indexOf(prediction)),
  uncertainty: byCard(lead),
  size: byCard((card) => -pixels(card)),
};
const names = new Intl.Collator(undefined, { numeric: true });

function sorted(entries) {
  if (state.sort === "name") return entries.toSorted((a, b) => names.compare(a.name, b.name));
  const key = SORT_KEYS[state.sort];
  if (!key) return entries;
  const keyed = entries.map((entry) => [key(entry), entry]);
  return keyed.sort(([a], [b]) => a - b).map(([, entry]) => entry);
}

const passes = (entry) =>
  state.filter === "unlabelled" ? !entry.record.diagnosis : !state.filter || kindOf(entry) === state.filter;

export const listed = () => sorted(state.entries.filter(passes));

// The selected image keeps its place here even after it has left the filter.
export function neighbour(step) {
  const entries = sorted(state.entries.filter((entry) => entry === state.selected || passes(entry)));
  return entries[entries.indexOf(state.selected) + step];
}

export function move(step) {
  changed({ selected: neighbour(step) ?? state.selected });
}

export function remove(entry) {
  const others = (edit) => edit.entry !== entry;
  changed({
    selected:
      entry === state.selected
        ? (neighbour(1) ?? neighbour(-1) ?? state.entries.find((other) => other !== entry))
        : state.selected,
    pinned: entry === state.pinned ? null : state.pinned,
    entries: state.entries.filter((other) => other !== entry),
    done: state.done.filter(others),
    undone: state.undone.filter(others),
  });
}
