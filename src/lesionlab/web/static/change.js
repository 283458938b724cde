// Two visits of one lesion, compared in a dialog.
import { changeBetween } from "./api.js";
import { byId, changeDetector, element } from "./dom.js";
import { changed, state } from "./state.js";

const MOST_OFFERED = 8;
const ISO_DATE = /^\d{4}-\d\d-\d\d$/;
const newOffer = changeDetector();
const newVisits = changeDetector();

function otherVisits({ record }) {
  const same = (other, field) => other.record[field].toLowerCase() === record[field].toLowerCase();
  if (!record.lesion_id) return [];
  return state.entries.filter(
    (other) => other.record !== record && same(other, "lesion_id") && same(other, "patient_id"),
  );
}

function areInOrder(visits) {
  const [first, second] = visits.map(({ record }) => record.date);
  return ISO_DATE.test(first) && ISO_DATE.test(second) && first < second;
}

// Dates decide which is the earlier. Without them, it is the image that is not selected.
function compareWith(other) {
  const visits = [other, state.selected];
  changed({ visits: areInOrder(visits.toReversed()) ? visits.toReversed() : visits });
}

async function showComparison(visits) {
  const holder = byId("change-view");
  holder.replaceChildren(element("p", { className: "busy" }, "Aligning the photos"));
  try {
    const { html } = await changeBetween(...visits, state.model);
    if (visits === state.visits) holder.innerHTML = html; // the server's template escapes the names
  } catch (error) {
    if (visits === state.visits) holder.replaceChildren(element("p", { className: "note" }, error.message));
  }
}

export function showChange() {
  const { selected, pinned, visits } = state;
  byId("show-change").hidden = !pinned || pinned === selected;
  const others = selected ? otherVisits(selected).slice(0, MOST_OFFERED) : [];
  const titles = others.map(({ name, record }) => `Compare with ${record.date || name.split("/").at(-1)}`);
  if (newOffer(...others, ...titles)) {
    const button = (other, position) =>
      element("button", { title: other.name, onclick: () => compareWith(other) }, titles[position]);
    byId("other-visits").replaceChildren(...others.map(button));
  }
  if (!newVisits(visits) || !visits) return;
  if (!byId("change").open) byId("change").showModal();
  byId("order-unknown").hidden = areInOrder(visits);
  showComparison(visits);
}

export function listenForChange() {
  byId("show-change").onclick = () => compareWith(state.pinned);
  byId("swap").onclick = () => changed({ visits: state.visits.toReversed() });
  byId("change").onclose = () => changed({ visits: null });
}
