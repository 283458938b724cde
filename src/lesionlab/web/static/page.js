// The batch: its queue, its list, and which images are on view.
import { about, analyze, download } from "./api.js";
import { byId, complain, element } from "./dom.js";
import { listenForFiles } from "./intake.js";
import { badgeOf, buildView } from "./view.js";

const REQUESTS_AT_ONCE = 3;
const entries = [];
let [selected, pinned, model, running, latestView, repaint] = [null, null, 0, 0, 0, 0];

const cardOf = (entry) => entry.cards[model];
const kindOf = ({ status, flag }) => (status !== "ok" ? "refused" : flag === "high" ? "flagged" : "other");
const concern = (card) => about.models[model].concerning.reduce((sum, name) => sum + (card.scores[name] ?? 0), 0);
const area = ({ measurements }, { scale }) => measurements.area_px ?? (measurements.area_mm2 / scale ** 2 || 0);
const ORDERS = {
  arrival: () => 0,
  name: (a, b) => a.name.localeCompare(b.name, undefined, { numeric: true }),
  concern: (a, b) => concern(cardOf(b)) - concern(cardOf(a)),
  class: (a, b) => cardOf(a).prediction.localeCompare(cardOf(b).prediction),
  size: (a, b) => area(cardOf(b), b) - area(cardOf(a), a),
};

function add(files) {
  complain(files.length ? null : new Error("There are no images among those files."));
  for (const file of files) entries.push({ ...file, cards: [], asked: [] });
  byId("workspace").hidden = !entries.length;
  work();
}

function work() {
  for (let entry; running < REQUESTS_AT_ONCE && (entry = entries.find(({ asked }) => !asked[model])); ) {
    const [using, { cards }] = [model, entry];
    entry.asked[using] = true;
    running++;
    analyze(entry, using, "card").then(({ card }) => {
      cards[using] = card;
      running--;
      if (!selected) select(entries[0]);
      work();
    });
  }
  repaint ||= setTimeout(showList, entries.length / 10);
}

function rowOf(entry) {
  const card = cardOf(entry);
  if (entry.drawn !== card) {
    const [kind, words] = badgeOf(card);
    entry.row ??= element("button", { title: entry.name, onclick: () => select(entry) });
    const picture = element("img", card.picture ? { src: card.picture, alt: "", loading: "lazy" } : { alt: "" });
    entry.row.replaceChildren(picture, element("b", {}, entry.name), element("span", { className: `badge ${kind}` }, words));
    entry.drawn = card;
  }
  entry.row.ariaCurrent = entry === selected;
  return entry.row;
}

function showList() {
  repaint = 0;
  const done = entries.filter(cardOf);
  const count = (kind) => done.filter((entry) => kindOf(cardOf(entry)) === kind).length;
  byId("status").textContent = `${done.length} of ${entries.length} analysed; ${count("flagged")} flagged, ${count("refused")} refused`;
  Object.assign(byId("progress"), { max: entries.length || 1, value: done.length });
  const shown = done.filter((entry) => ["", kindOf(cardOf(entry))].includes(byId("filter").value));
  const rows = shown.sort(ORDERS[byId("sort").value]).map(rowOf);
  // Only rows that moved are touched, so focus and scrolling survive new arrivals.
  const list = byId("list");
  rows.forEach((row, position) => list.children[position] !== row && list.insertBefore(row, list.children[position] ?? null));
  while (list.children.length > rows.length) list.lastChild.remove();
}

function select(entry) {
  selected = entry;
  showList();
  showViews();
}

async function showViews(focus = false) {
  if (!selected) return;
  const turn = ++latestView;
  const panes =
    byId("both").ariaPressed === "true"
      ? [[selected, model], [selected, (model + 1) % about.models.length]]
      : [...new Set([pinned ?? selected, selected])].map((entry) => [entry, model]);
  const views = await Promise.all(
    panes.map(async ([entry, using]) => {
      const change = (edit) => {
        Object.assign(entry, edit, { cards: [], asked: [] });
        work();
        showViews(true);
      };
      return buildView(entry, using, await analyze(entry, using, "view"), change);
    }),
  );
  if (turn !== latestView) return;
  byId("views").replaceChildren(...views);
  if (focus) views.at(-1).querySelector("svg").focus();
}

function toggle(id, then) {
  byId(id).onclick = () => {
    const on = byId(id).ariaPressed !== "true";
    byId(id).ariaPressed = on;
    then?.(on);
    showViews();
  };
}

toggle("pin", (on) => (pinned = on ? selected : null));
toggle("both");
for (const layer of ["outline", "heatmap", "axes"]) {
  const box = byId(`layer-${layer}`);
  (box.onchange = () => byId("views").classList.toggle(`show-${layer}`, box.checked))();
}
byId("filter").onchange = byId("sort").onchange = showList;
byId("list").onkeydown = (event) => {
  const next = { ArrowDown: event.target.nextSibling, ArrowUp: event.target.previousSibling }[event.key];
  if (!next) return;
  event.preventDefault();
  next.focus();
  next.click();
};
byId("model").append(...about.models.map(({ name }, value) => element("option", { value }, name)));
byId("model").hidden = byId("both").hidden = about.models.length < 2;
byId("model").onchange = ({ target }) => {
  model = Number(target.value);
  work();
  showViews();
};
for (const button of document.querySelectorAll("[data-download]")) {
  button.onclick = () => {
    const cards = entries.map(cardOf);
    if (cards.includes(undefined)) return complain(new Error("Some images are still being analysed; download when they are done."));
    complain(null);
    download(button.dataset.download, cards, model).catch(complain);
  };
}
listenForFiles(add);
document.body.dataset.ready = "";
