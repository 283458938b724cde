// Starts the page: every part redraws itself from the state.
import { connect } from "./connection.js";
import { byId } from "./dom.js";
import { downloadWhenReady, listenForDownloads } from "./downloads.js";
import { listenForFiles } from "./intake.js";
import { listenForKeys } from "./keys.js";
import { listenToList, showList } from "./list.js";
import { showNotices } from "./notices.js";
import { listenToPanes, showPanes } from "./panes.js";
import { keepAnalysing } from "./queue.js";
import { changed, state, watch } from "./state.js";

function showWorkspace() {
  byId("workspace").hidden = !state.entries.length;
}

watch(showNotices);
await connect();
for (const watcher of [showWorkspace, showPanes, showList, keepAnalysing, downloadWhenReady]) watch(watcher);
for (const listen of [listenForFiles, listenToList, listenToPanes, listenForDownloads, listenForKeys]) listen();
window.addEventListener("beforeunload", (event) => state.entries.length && event.preventDefault());
changed();
document.body.dataset.ready = "";
