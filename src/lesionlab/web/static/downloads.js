// The table, masks and report. A download waits until every image has its result.
import { downloadOf } from "./api.js";
import { counted, element } from "./dom.js";
import { retryFailures } from "./queue.js";
import { cardOf, changed, complain, failureOf, isCurrent, notify, state } from "./state.js";

const FILE_NAMES = { table: "results.csv", masks: "masks.zip", report: "report.html" };

function sentCard(entry, kind) {
  const { borders, axes, picture, outline, ...card } = cardOf(entry);
  return { ...card, picture: kind === "report" ? picture : "", outline: kind === "report" ? outline : [] };
}

async function download(kind) {
  const cards = state.entries.map((entry) => sentCard(entry, kind));
  const href = URL.createObjectURL(await downloadOf(kind, cards, state.model));
  element("a", { href, download: FILE_NAMES[kind] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function want(kind) {
  changed({ downloadWanted: kind });
  notify("download", kind && "Some images are still being analysed. The download starts when they are done.", {
    Cancel: () => want(null),
  });
}

export function downloadWhenReady() {
  const kind = state.downloadWanted;
  if (!kind || !state.entries.every((entry) => (isCurrent(entry) && !entry.strokes.length) || failureOf(entry))) return;
  want(null);
  const failed = state.entries.filter((entry) => failureOf(entry));
  if (!failed.length) return download(kind).catch(complain);
  const retry = () => {
    retryFailures();
    want(kind);
  };
  const text = `The download would lack ${counted(failed.length, "image")} that could not be analysed, such as ${failed[0].name}.`;
  notify("download", text, { "Try again": retry, Cancel: () => want(null) });
}

export function listenForDownloads() {
  for (const button of document.querySelectorAll("[data-download]"))
    button.onclick = () => want(button.dataset.download);
}
