// One image under one model: layers, scores, measurements and stages.
import { about } from "./api.js";
import { byId, element } from "./dom.js";
import { Stage } from "./stage.js";

const HINTS = {
  correct: "Drag around the lesion, or click its corners.",
  ruler: "Drag along a ruler, and enter that length:",
};
const sentence = (text) => text && text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");

export function badgeOf(card, long = false) {
  if (card.status !== "ok") return ["refused", card.status === "unsuitable" ? "Refused" : "Unreadable"];
  return [card.flag, long ? about.flags[card.flag] : card.prediction + (card.flag === "high" ? ", flagged" : "")];
}

function measurementRows(m) {
  if (!("colour_count" in m)) return [];
  const unit = "area_mm2" in m ? "mm" : "px";
  const digits = unit === "mm" ? 1 : 0;
  const size = (value, suffix) =>
    `${m.runs_off_frame ? "at least " : ""}${value.toLocaleString("en", { maximumFractionDigits: digits })} ${suffix}`;
  const pair = (kind, places) => ["major", "minor"].map((axis) => m[`${kind}_asymmetry_${axis}`].toFixed(places)).join(", ");
  const colours = Object.entries(about.colours).filter(([name]) => m[`share_${name}`] >= 0.005);
  return [
    ...(m.runs_off_frame ? [["The lesion runs off the frame", ""]] : []),
    ["Longest diameter", size(m[`diameter_${unit}`], unit)],
    ["Area", size(m.area_mm2 ?? m.area_px, `${unit}²`)],
    ["Perimeter", size(m[`perimeter_${unit}`], unit)],
    ["Shape asymmetry (major, minor axis)", pair("shape", 2)],
    ["Colour asymmetry (ΔE)", pair("colour", 1)],
    ["Border irregularity (circle: 1)", m.border_irregularity.toFixed(2)],
    ["Border abruptness (sharp: 1)", m.border_abruptness.toFixed(2)],
    ...colours.map(([name, rgb]) => [
      element("span", {}, element("i", { className: "swatch", style: `background: rgb(${rgb})` }), sentence(name.replace("_", " ")).slice(0, -1)),
      `${Math.round(100 * m[`share_${name}`])}%`,
    ]),
  ];
}

// `change` is called with the user's new outline or scale.
export function buildView(entry, model, { card, view }, change) {
  const root = byId("view").content.firstElementChild.cloneNode(true);
  const find = (selector) => root.querySelector(selector);
  const [kind, words] = badgeOf(card, true);
  find("h3").textContent = entry.name;
  find(".model").textContent = [`Model: ${about.models[model].name}`, entry.outline && "your outline"].filter(Boolean).join("; ");
  find(".badge").classList.add(kind);
  find(".badge").textContent = words;
  find(".reason").textContent = sentence(card.reason);
  find(".stage").hidden = find(".stages").hidden = !view;
  if (!view) return root;

  for (const image of root.querySelectorAll("image")) {
    image.setAttribute("height", card.size[0]);
    image.setAttribute("width", card.size[1]);
  }
  find(".photo").setAttribute("href", view.picture);
  find(".outline").setAttribute("points", card.outline.join(" "));
  find(".axes").setAttribute("d", view.axes.map(([from, to]) => `M${from}L${to}`).join(""));
  const heat = (name) => {
    if (view.heatmaps[name]) find(".heatmap").setAttribute("href", view.heatmaps[name]);
    for (const row of find(".scores").children) row.ariaCurrent = row.value === name;
  };
  for (const [name, score] of Object.entries(card.scores).sort((a, b) => b[1] - a[1])) {
    const bar = element("span", {}, element("i", { style: `width: ${100 * score}%` }));
    const onclick = () => {
      heat(name);
      if (!byId("layer-heatmap").checked) byId("layer-heatmap").click();
    };
    const properties = { className: "score", value: name, title: "Show the evidence for this class", onclick };
    find(".scores").append(element("button", properties, element("span", {}, about.models[model].classes[name]), element("span", {}, score.toFixed(2)), bar));
  }
  heat(card.prediction);
  for (const cells of measurementRows(card.measurements)) {
    find(".measures").append(element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
  }
  for (const [title, src] of Object.entries(view.stages)) {
    find(".stages div").append(element("figure", {}, element("img", { src, alt: "" }), element("figcaption", {}, title)));
  }
  addTools(find, new Stage(find("svg"), card.size), entry, change);
  return root;
}

function addTools(find, stage, entry, change) {
  let tool = null;
  const begin = (name) => {
    tool = name;
    stage.draw({ correct: 5000, ruler: 2 }[name] ?? 0);
    find(".prompt").hidden = !name;
    find(".tools").hidden = Boolean(name);
    find(".length").hidden = name !== "ruler";
    find(".hint").textContent = HINTS[name] ?? "";
    stage.svg.focus();
  };
  const actions = {
    in: () => stage.zoom(1.4),
    out: () => stage.zoom(1 / 1.4),
    fit: () => stage.fit(),
    correct: () => begin("correct"),
    ruler: () => begin("ruler"),
    cancel: () => begin(null),
    reset: () => change({ outline: null, scale: null }),
  };
  for (const [name, action] of Object.entries(actions)) find(`[data-do=${name}]`).onclick = action;
  find("[data-do=reset]").hidden = !entry.outline && !entry.scale;
  find(".stage").addEventListener("keydown", ({ key }) => key === "Escape" && begin(null));
  find(".prompt").onsubmit = (event) => {
    event.preventDefault();
    const [first, second, third] = stage.points;
    const length = second && Math.hypot(second[0] - first[0], second[1] - first[1]);
    if (tool === "correct" && third) change({ outline: stage.points.map((point) => point.map((v) => v - 0.5)) });
    else if (tool === "ruler" && length) change({ scale: find(".length input").valueAsNumber / length });
    else find(".hint").textContent = `Nothing is drawn yet. ${HINTS[tool]}`;
  };
}
