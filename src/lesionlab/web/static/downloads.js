// The table, masks and report. A download waits until every image has its result.
import { downloadOf, projectDownloadOf } from "./api.js";
import { counted, element } from "./dom.js";
import { retryFailures } from "./queue.js";
import { changed, complain, failureOf, isCurrent, labelFields, notify, state } from "./state.js";

const FILE_NAMES = { table: "results.csv", masks: "masks.zip", report: "report.html" };

function sentCard(entry, kind, labelled) {
  const { borders, axes, picture, outline, blinded, ...card } = entry.cards[state.model];
  return {
    ...card,
    labels: labelled ? Object.fromEntries(labelFields().map((name) => [name, entry.record[name] ?? ""])) : {},
    picture: kind === "report" ? picture : "",
    outline: kind === "report" ? outline : [],
  };
}

function contentOf(kind) {
  if (state.about.project) return projectDownloadOf(kind, state.model);
  const labelled = state.entries.some(({ record }) => labelFields().some((name) => record[name]));
  return downloadOf(
    kind,
    state.entries.map((entry) => sentCard(entry, kind, labelled)),
    state.model,
  );
}

async function download(kind) {
  const href = URL.createObjectURL(await contentOf(kind));
  element("a", { href, download: FILE_NAMES[kind] }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function want(kind) {
  changed({ downloadWanted: kind });
  notify("download", kind && "Some images are still being analysed or saved. The download starts when they are done.", {
    Cancel: () => want(null),
  });
}

export function downloadWhenReady() {
  const kind = state.downloadWanted;
  if (
    !kind ||
    state.unsaved.size ||
    !state.entries.every((entry) => (isCurrent(entry) && !entry.strokes.length) || failureOf(entry))
  )
    return;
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
