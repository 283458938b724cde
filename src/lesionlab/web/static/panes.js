// Which views are open, and the controls above them.
import { byId, changeDetector, element } from "./dom.js";
import { redo, undo } from "./edits.js";
import { neighbour } from "./order.js";
import { pictureAddress } from "./pictures.js";
import { analysed } from "./queue.js";
import { changed, state } from "./state.js";
import { View } from "./view.js";

export const mainView = new View();
const otherView = new View();
const newNeighbours = changeDetector();
const newModels = changeDetector();

function prepareNeighbours() {
  for (const entry of [neighbour(1), neighbour(2)].filter(Boolean)) {
    analysed(entry);
    pictureAddress(entry).catch(() => {}); // its view asks again, and shows why not
  }
}

function showViews() {
  const { selected, pinned, model, bothModels, about } = state;
  mainView.show(selected, model);
  if (bothModels) {
    otherView.show(selected, (model + 1) % about.models.length);
    if (mainView.root.nextSibling !== otherView.root) mainView.root.after(otherView.root);
  } else if (pinned && pinned !== selected) {
    otherView.show(pinned, model);
    if (mainView.root.previousSibling !== otherView.root) mainView.root.before(otherView.root);
  } else otherView.root.remove();
  if (state.about.project && newNeighbours(selected, model, state.sort, state.filter)) prepareNeighbours();
}

export function showPanes() {
  const { models } = state.about;
  if (newModels(models))
    byId("model").replaceChildren(...models.map(({ name }, value) => element("option", { value }, name)));
  byId("model").value = state.model;
  byId("model").hidden = byId("both").hidden = models.length < 2;
  byId("both").ariaPressed = state.bothModels;
  byId("pin").ariaPressed = Boolean(state.pinned);
  byId("undo").ariaDisabled = !state.done.length;
  byId("redo").ariaDisabled = !state.undone.length;
  for (const [layer, on] of Object.entries(state.layers)) {
    byId(`layer-${layer}`).checked = on;
    byId("views").classList.toggle(`show-${layer}`, on);
  }
  if (state.selected) showViews();
}

export function listenToPanes() {
  byId("views").append(mainView.root);
  mainView.find(".facts").prepend(byId("labels"), byId("inputs"));
  mainView.find(".facts").after(byId("similar"));
  byId("pin").onclick = () => changed({ pinned: state.pinned ? null : state.selected });
  byId("both").onclick = () => changed({ bothModels: !state.bothModels });
  byId("model").onchange = ({ target }) => changed({ model: Number(target.value) });
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  for (const layer of Object.keys(state.layers)) {
    byId(`layer-${layer}`).onchange = ({ target }) => changed({ layers: { ...state.layers, [layer]: target.checked } });
  }
}
