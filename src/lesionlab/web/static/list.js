// The list of images. Only the rows near the visible ones exist, so its length costs nothing.
import { thumbnailAddress } from "./api.js";
import { byId, changeDetector, element, setText } from "./dom.js";
import { badgeOf } from "./facts.js";
import { kindOf, listed, move } from "./order.js";
import { cardOf, changed, failureOf, isCurrent, state } from "./state.js";

const ROW_PIXELS = 70; // as in page.css
const SPARE_ROWS = 12;
const rows = new Map(); // from an entry to its row
const selectionMoved = changeDetector();

function newRow(entry) {
  const cut = entry.name.lastIndexOf("/") + 1;
  const [thumbnail, badge] = [element("img", { alt: "", loading: "lazy" }), element("span")];
  const label = element("span", { className: "badge given", title: "Its label" });
  const button = element(
    "button",
    { title: entry.name, onclick: () => changed({ selected: entry }) },
    thumbnail,
    element("small", { className: "ending" }, element("bdi", {}, entry.name.slice(0, cut))),
    element("b", { className: "ending" }, element("bdi", {}, entry.name.slice(cut))),
    element("span", { className: "badges" }, label, badge),
  );
  return { button, thumbnail, badge, label };
}

function rowOf(entry, position) {
  if (!rows.has(entry)) rows.set(entry, newRow(entry));
  const { button, thumbnail, badge, label } = rows.get(entry);
  const address = entry.file ? cardOf(entry)?.picture : thumbnailAddress(entry);
  entry.opinionSeen ||= !state.blind;
  setText(label, entry.record.diagnosis);
  if (address && thumbnail.getAttribute("src") !== address) thumbnail.src = address;
  const [kind, words] = badgeOf(entry, state.model);
  badge.className = `badge ${kind}`;
  setText(badge, words);
  button.style.top = `${position * ROW_PIXELS}px`;
  button.ariaCurrent = entry === state.selected;
  return button;
}

function showCounts() {
  const { entries } = state;
  let [done, failed, flagged, refused, labelled] = [0, 0, 0, 0, 0];
  for (const entry of entries) {
    const kind = kindOf(entry);
    if (isCurrent(entry)) done++;
    else if (failureOf(entry)) failed++;
    if (kind === "flagged") flagged++;
    else if (kind === "refused") refused++;
    if (entry.record.diagnosis) labelled++;
  }
  const verdicts =
    (state.blind ? "" : `; ${flagged} flagged, ${refused} refused`) + (labelled ? `; ${labelled} labelled` : "");
  setText(byId("status"), `${done} of ${entries.length} analysed${verdicts}${failed ? `, ${failed} failed` : ""}`);
  Object.assign(byId("progress"), { max: entries.length || 1, value: done });
}

function scrollToRow(position) {
  const list = byId("list");
  const top = position * ROW_PIXELS;
  list.scrollTop = Math.min(top, Math.max(list.scrollTop, top + ROW_PIXELS - list.clientHeight));
}

export function showList() {
  showCounts();
  const [list, holder, entries] = [byId("list"), byId("rows"), listed()];
  const followFocus = list.contains(document.activeElement);
  holder.style.height = `${entries.length * ROW_PIXELS}px`;
  const moved = selectionMoved(state.selected, state.sort, state.filter);
  if (moved) scrollToRow(Math.max(0, entries.indexOf(state.selected)));
  const first = Math.max(0, Math.floor(list.scrollTop / ROW_PIXELS) - SPARE_ROWS);
  const near = entries.slice(first, first + Math.ceil(list.clientHeight / ROW_PIXELS) + 2 * SPARE_ROWS);
  for (const [entry, { button }] of rows) {
    if (near.includes(entry)) continue;
    button.remove();
    rows.delete(entry);
  }
  // Only rows that moved are touched, so focus survives new arrivals.
  near.forEach((entry, offset) => {
    const button = rowOf(entry, first + offset);
    if (holder.children[offset] !== button) holder.insertBefore(button, holder.children[offset] ?? null);
  });
  // Tab stops once in the list; the arrows move within it.
  const stop = rows.get(state.selected)?.button ?? holder.firstChild;
  for (const button of holder.children) button.tabIndex = button === stop ? 0 : -1;
  if (followFocus && (moved || !list.contains(document.activeElement))) stop?.focus({ preventScroll: true });
}

export function listenToList() {
  byId("list").onscroll = showList;
  byId("list").onkeydown = (event) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    move(step);
  };
  for (const name of ["filter", "sort"]) byId(name).onchange = ({ target }) => changed({ [name]: target.value });
}
