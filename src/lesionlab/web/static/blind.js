// Blind mode. `cardOf` withholds the model's opinion; this hides the controls that would ask for it.
import { byId } from "./dom.js";
import { changed, state } from "./state.js";

const REMEMBERED = "lesionlab-blind";

export function showBlindMode() {
  state.blind ||= state.about.blind;
  Object.assign(byId("blind"), { checked: state.blind, disabled: state.about.blind });
  document.body.classList.toggle("blind", state.blind);
  for (const name of ["filter", "sort"]) {
    const menu = byId(name);
    for (const option of menu.querySelectorAll(".opinion")) option.disabled = state.blind;
    if (menu.selectedOptions[0].disabled) menu.selectedIndex = 0;
    state[name] = menu.value;
  }
}

// It outlasts a reload, which would otherwise show a reader the opinions.
export function listenForBlindMode() {
  state.blind = localStorage.getItem(REMEMBERED) === "true";
  byId("blind").onchange = ({ target }) => {
    localStorage.setItem(REMEMBERED, target.checked);
    changed({ blind: target.checked, bothModels: false });
  };
}
