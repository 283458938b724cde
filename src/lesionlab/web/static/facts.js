// What is said about one image under one model: verdict, scores and measurements.
import { element, sentence } from "./dom.js";
import { cardOf, failureOf, servedModel, state } from "./state.js";

const IMAGE_TYPES = { dermoscopic: "Read as a dermoscopic image.", clinical: "Read as an ordinary photo." };
const NEXT_STEPS = {
  unsuitable:
    "Take or export the photo again. You can also draw the outline yourself to measure it, or score it anyway with the command lesionlab analyze --no-input-check.",
  unreadable: "Export the image again, and add the new file.",
};

export function badgeOf(entry, model, long = false) {
  const card = cardOf(entry, model);
  if (!card) return failureOf(entry, model) ? ["refused", "Not analysed"] : ["waiting", "Waiting"];
  if (card.status === "blind") return ["blind", ""];
  if (card.status !== "ok") return ["refused", card.status === "unsuitable" ? "Refused" : "Unreadable"];
  return [card.flag, long ? state.about.flags[card.flag] : card.prediction + (card.flag === "high" ? ", flagged" : "")];
}

export function flagExplanation({ flag }, { concerning, target_sensitivity }) {
  if (flag === "not_assessed")
    return "The model has no tested threshold for this image, so the flag says nothing about it.";
  return (
    `The flag adds up the scores of ${concerning.join(", ")}, so it can be raised while another class scores highest. ` +
    `Its threshold was set to catch ${Math.round(100 * target_sensitivity)}% of such lesions in held-out images. ` +
    "It therefore flags many harmless lesions, and still misses some cancers."
  );
}

export function doubtAbout({ possible = [] }) {
  return possible.length > 1 ? `Unsure. Cannot be ruled out: ${possible.join(", ")}.` : "";
}

export function remarksOn(card, model) {
  const scored = card.status === "ok";
  return [
    scored ? IMAGE_TYPES[card.image_type] : NEXT_STEPS[card.status],
    scored && !servedModel(model).outlines && "This model draws no outlines; draw one to get measurements.",
    scored && !card.has_heatmap && "This model has no heatmaps.",
  ]
    .filter(Boolean)
    .join(" ");
}

export function scoreRows(card, model, choose) {
  const ranked = Object.entries(card.scores).sort((a, b) => b[1] - a[1]);
  const properties = { className: "score", title: card.has_heatmap ? "Show the evidence for this class" : "" };
  return ranked.map(([name, score]) =>
    element(
      card.has_heatmap ? "button" : "div",
      { ...properties, value: name, onclick: card.has_heatmap ? () => choose(name) : null },
      element("span", {}, servedModel(model).classes[name]),
      element("span", {}, score.toFixed(2)),
      element("span", {}, element("i", { style: `width: ${100 * score}%` })),
    ),
  );
}

function colourName(name, rgb) {
  const swatch = element("i", { className: "swatch", style: `background: rgb(${rgb})` });
  return element("span", {}, swatch, sentence(name.replace("_", " ")).slice(0, -1));
}

export function measurementRows({ measurements: found }) {
  if (!("colour_count" in found)) return [];
  const unit = "area_mm2" in found ? "mm" : "px";
  const digits = { maximumFractionDigits: unit === "mm" ? 1 : 0 };
  const size = (value, suffix) =>
    `${found.runs_off_frame ? "at least " : ""}${value.toLocaleString("en", digits)} ${suffix}`;
  const pair = (kind, places) =>
    ["major", "minor"].map((axis) => found[`${kind}_asymmetry_${axis}`].toFixed(places)).join(", ");
  const colours = Object.entries(state.about.colours).filter(([name]) => found[`share_${name}`] >= 0.005);
  return [
    ...(found.runs_off_frame ? [["The lesion runs off the frame", ""]] : []),
    ["Longest diameter", size(found[`diameter_${unit}`], unit)],
    ["Area", size(found.area_mm2 ?? found.area_px, `${unit}²`)],
    ["Perimeter", size(found[`perimeter_${unit}`], unit)],
    ["Shape asymmetry (major, minor axis)", pair("shape", 2)],
    ["Colour asymmetry (ΔE)", pair("colour", 1)],
    ["Border irregularity (circle: 1)", found.border_irregularity.toFixed(2)],
    ["Border abruptness (sharp: 1)", found.border_abruptness.toFixed(2)],
    ...colours.map(([name, rgb]) => [colourName(name, rgb), `${Math.round(100 * found[`share_${name}`])}%`]),
  ].map((cells) => element("tr", {}, ...cells.map((cell) => element("td", {}, cell))));
}
