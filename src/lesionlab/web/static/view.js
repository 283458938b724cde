// One pane: an image under a model, with its layers, tools and facts.
import { analyze } from "./api.js";
import { byId, changeDetector, element, sentence, setAttributes, setText } from "./dom.js";
import { badgeOf, doubtAbout, flagExplanation, measurementRows, remarksOn, scoreRows } from "./facts.js";
import { remove } from "./order.js";
import { FIRST_SIDE, FULL_SIDE, pictureAddress } from "./pictures.js";
import { analysed, retryFailures } from "./queue.js";
import { Stage } from "./stage.js";
import { cardOf, changed, complain, failureOf, isCurrent, servedModel, state } from "./state.js";
import { Tools } from "./tools.js";

const OUTLINES = { person: "your outline", model: "outline accepted from the model" };
const pathOf = (lines, ending = "") => lines.map((points) => `M${points.join("L")}${ending}`).join("");

export class View {
  root = byId("view").content.firstElementChild.cloneNode(true);
  find = (selector) => this.root.querySelector(selector);
  stage = new Stage(this.find("svg"), () => this.#stageMoved());
  tools = new Tools(this);
  #newSubject = changeDetector();
  #newCard = changeDetector();
  #newStrokes = changeDetector();
  #newExtras = changeDetector();
  #shown = {}; // what has been fetched for the present image and model

  constructor() {
    this.find("[data-do=remove]").onclick = () => remove(this.entry);
    this.find("[data-do=retry]").onclick = () => {
      this.#shown = {};
      retryFailures();
    };
    this.find(".stages").ontoggle = () => changed();
  }

  show(entry, model) {
    Object.assign(this, { entry, model });
    if (this.#newSubject(entry, servedModel(model).id)) this.#clear();
    analysed(entry, model);
    const card = cardOf(entry, model)?.brief ? undefined : cardOf(entry, model);
    entry.opinionSeen ||= !state.blind;
    this.tools.showBrush();
    if (card?.size && !this.#shown.side) this.#frame(card);
    if (this.#newCard(card, this.#shown)) this.#showCard(card);
    if (this.#newStrokes(entry.strokes)) this.#showStrokes();
    this.#showStatus(card);
    this.#showExtras(card);
  }

  #clear() {
    this.#shown = {};
    this.tools.hold(this.tools.isPainting ? this.tools.tool : null);
    this.find(".photo").removeAttribute("href");
  }

  #frame({ size, picture }) {
    for (const image of this.root.querySelectorAll("image")) setAttributes(image, { height: size[0], width: size[1] });
    if (picture) setAttributes(this.find(".photo"), { href: picture });
    this.#fetchPicture(FIRST_SIDE);
    this.stage.frame(size);
    this.stage.pen?.hover(this.stage.middle);
  }

  async #fetchPicture(side) {
    const shown = Object.assign(this.#shown, { side });
    try {
      const href = await pictureAddress(this.entry, side);
      if (shown === this.#shown && shown.side === side) setAttributes(this.find(".photo"), { href });
      shown.hasPicture = true;
    } catch (error) {
      shown.failure = error.message;
    }
    changed();
  }

  #stageMoved() {
    const { share, width, height } = this.stage;
    if (share < 1 && Math.max(width, height) > FIRST_SIDE && this.#shown.side === FIRST_SIDE)
      this.#fetchPicture(FULL_SIDE);
    this.tools.paint();
  }

  #showStatus(card) {
    const { entry, model, find } = this;
    const { mask, outline_source, mm_per_pixel } = entry.record;
    const failure = failureOf(entry, model) ?? this.#shown.failure;
    const waiting =
      !card || !isCurrent(entry, model) || entry.strokes.length > 0 || Boolean(card?.size && !this.#shown.hasPicture);
    const [kind, words] = badgeOf(entry, model, true);
    const origins = [
      `Model: ${servedModel(model).name}`,
      mask && (OUTLINES[outline_source] ?? "the folder's own outline"),
      mm_per_pixel && `${Number(Number(mm_per_pixel).toPrecision(3))} mm per pixel`,
    ];
    setText(find("h3"), entry.name);
    setText(find(".model"), origins.filter(Boolean).join("; "));
    setText(find(".badge"), words);
    setText(find(".failure span"), failure ?? "");
    find(".badge").className = `badge ${kind}`;
    find(".failure").hidden = !failure;
    find(".busy").hidden = !waiting || Boolean(failure);
    this.root.ariaBusy = !find(".busy").hidden;
    find(".measures").hidden = !isCurrent(entry, model); // they are of the earlier outline or scale
    find("[data-do=clear-outline]").hidden = !mask;
    find("[data-do=clear-scale]").hidden = !mm_per_pixel;
  }

  #showCard(card) {
    const { find, model } = this;
    const chooseHeatmap = (name) => {
      this.#shown.heatmap = name;
      changed({ layers: { ...state.layers, heatmap: true } });
    };
    find(".stage").hidden = card?.status === "unreadable";
    find(".stage").inert = !card;
    find(".stages").hidden = !card?.size;
    find(".why").hidden = card?.status !== "ok";
    find(".why p").textContent = card ? flagExplanation(card, servedModel(model)) : "";
    find(".reason").textContent = sentence(card?.reason ?? "");
    find(".doubt").textContent = card ? doubtAbout(card) : "";
    find(".remarks").textContent = card ? remarksOn(card, model) : "";
    find(".scores").replaceChildren(...(card ? scoreRows(card, model, chooseHeatmap) : []));
    find(".measures").replaceChildren(...(card ? measurementRows(card) : []));
    setAttributes(find(".outline"), { d: pathOf(card?.borders ?? [], "Z") });
    setAttributes(find(".axes"), { d: pathOf(card?.axes ?? []) });
  }

  #showStrokes() {
    const paths = this.entry.strokes.map(({ tool, points, radius = 0 }) => {
      const path = document.createElementNS(this.stage.svg.namespaceURI, "path");
      setAttributes(path, {
        class: `by-${tool}`,
        d: pathOf([points], tool === "outline" ? "Z" : "h0"),
        "stroke-width": 2 * radius,
      });
      return path;
    });
    this.find(".strokes").replaceChildren(...paths);
  }

  // Heatmaps and stages run the model again, so they are fetched only when they are on view.
  #showExtras(card) {
    const { find } = this;
    const shown = this.#shown;
    if (card?.size && !state.blind && !shown.asked && (state.layers.heatmap || find(".stages").open)) {
      shown.asked = true;
      analyze(this.entry, this.model, "view").then(({ view }) => {
        shown.extras = view;
        changed();
      }, complain);
    }
    const name = shown.heatmap ?? card?.prediction;
    for (const row of find(".scores").children) row.ariaCurrent = row.value === name;
    if (!this.#newExtras(shown.extras, name)) return;
    const href = shown.extras?.heatmaps[name];
    if (href) setAttributes(find(".heatmap"), { href });
    else find(".heatmap").removeAttribute("href");
    const figure = ([title, src]) =>
      element("figure", {}, element("img", { src, alt: "" }), element("figcaption", {}, title));
    find(".stages div").replaceChildren(...Object.entries(shown.extras?.stages ?? {}).map(figure));
  }
}
