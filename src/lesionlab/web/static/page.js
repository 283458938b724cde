// Starts the page: every part redraws itself from the state.
import { listenForBlindMode, showBlindMode } from "./blind.js";
import { listenForChange, showChange } from "./change.js";
import { connect } from "./connection.js";
import { byId } from "./dom.js";
import { downloadWhenReady, listenForDownloads } from "./downloads.js";
import { showInputs } from "./inputs.js";
import { listenForFiles } from "./intake.js";
import { listenForKeys } from "./keys.js";
import { listenToLabels, showLabels } from "./labels.js";
import { listenToList, showList } from "./list.js";
import { showNotices } from "./notices.js";
import { listenToPanes, showPanes } from "./panes.js";
import { keepSaving, openProject, recallResults } from "./project.js";
import { keepAnalysing } from "./queue.js";
import { showSimilar } from "./similar.js";
import { changed, state, watch } from "./state.js";

function showWorkspace() {
  byId("workspace").hidden = !state.entries.length;
}

function askBeforeLosingWork(event) {
  const drawing = state.entries.some(({ strokes }) => strokes.length);
  if (state.about.project ? state.unsaved.size || drawing : state.entries.length) event.preventDefault();
}

watch(showNotices);
await connect();
listenForBlindMode();
listenToList();
listenToPanes();
listenToLabels();
listenForDownloads();
listenForChange();
listenForKeys();
window.addEventListener("beforeunload", askBeforeLosingWork);
watch(showBlindMode, showWorkspace, showPanes, showLabels, showInputs, showList, showChange, showSimilar);
if (state.about.project) {
  await openProject();
  watch(keepSaving, () => keepAnalysing(recallResults));
} else {
  watch(keepAnalysing);
  listenForFiles();
}
watch(downloadWhenReady);
changed();
document.body.dataset.ready = "";
