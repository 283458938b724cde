// The reference's nearest cases to the selected image.
import { similarCases } from "./api.js";
import { byId, changeDetector, element } from "./dom.js";
import { cardOf, state } from "./state.js";

const SETTLE_MILLISECONDS = 150; // while a key is held or an id is typed, nothing is asked
const newQuestion = changeDetector();
let latest = null;

function figureOf({ image, label, picture }) {
  const caption = element("figcaption", { className: "name" }, element("b", {}, label), ` ${image}`);
  return element("figure", {}, element("img", { src: picture, alt: "" }), caption);
}

function show(summary, cases = []) {
  byId("similar-summary").textContent = summary;
  byId("similar-cases").replaceChildren(...cases.map(figureOf));
}

export function showSimilar() {
  const entry = state.selected;
  // Images that the model refuses have no meaningful neighbours, and in blind mode none is "ok".
  const wanted = Boolean(state.about.reference && entry && cardOf(entry)?.status === "ok");
  byId("similar").hidden = !wanted;
  if (!newQuestion(wanted, entry, entry?.record.patient_id, entry?.record.lesion_id, state.about.setup)) return;
  clearTimeout(latest);
  latest = null;
  show("Looking for similar cases.");
  if (!wanted) return;
  const question = setTimeout(async () => {
    const { cases, vote, message } = await similarCases(entry).catch((error) => error);
    if (question !== latest) return;
    if (!cases?.length) return show(message ?? "The reference has no other lesion.");
    show(
      `Their vote, with rare labels counting more, is ${vote}. The model chose them, so they are no second opinion.`,
      cases,
    );
  }, SETTLE_MILLISECONDS);
  latest = question;
}
