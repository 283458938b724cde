// Files by button, drop or paste. The server decides which files of a folder are images.
import { sortFolder } from "./api.js";
import { byId } from "./dom.js";
import { changed, complain, newEntry, notify, state } from "./state.js";

const HEAD_BYTES = 256;

function add(files) {
  const taken = new Set(state.entries.map(({ name }) => name));
  for (const { file, name } of files) {
    let unique = name;
    for (let copy = 2; taken.has(unique); copy++) unique = name.replace(/(\.[^./]*)?$/, ` (${copy})$1`);
    taken.add(unique);
    state.entries.push(newEntry(unique, file));
  }
  changed({ selected: state.selected ?? state.entries[0] ?? null });
}

async function headOf(file) {
  const bytes = await file
    .slice(0, HEAD_BYTES)
    .arrayBuffer()
    .catch(() => []);
  return btoa(String.fromCharCode(...new Uint8Array(bytes)));
}

async function addFolder(files) {
  const listed = await Promise.all(files.map(async ({ file, name }) => ({ name, head: await headOf(file) })));
  const { photos, note } = await sortFolder(listed);
  notify("folder", note);
  add(photos.map((position) => files[position]));
}

async function filesUnder(item) {
  if (item.isFile) return [{ file: await new Promise(item.file.bind(item)), name: item.fullPath.slice(1) }];
  const reader = item.createReader();
  const found = [];
  for (;;) {
    const children = await new Promise(reader.readEntries.bind(reader));
    if (!children.length) return found.flat();
    for (const child of children) found.push(await filesUnder(child));
  }
}

const named = (files) => [...files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));

async function addDropped({ items, files }) {
  const folders = [...items].map((item) => item.webkitGetAsEntry()).filter((item) => item?.isDirectory);
  add(named(files).filter(({ name }) => !folders.some((folder) => folder.name === name)));
  if (folders.length) await addFolder((await Promise.all(folders.map(filesUnder))).flat());
}

export function listenForFiles() {
  byId("choose").onclick = () => byId("files").click();
  byId("choose-folder").onclick = () => byId("folder").click();
  byId("files").onchange = ({ target }) => {
    add(named(target.files));
    target.value = "";
  };
  byId("folder").onchange = ({ target }) => {
    addFolder(named(target.files)).catch(complain);
    target.value = "";
  };
  document.onpaste = ({ clipboardData }) => {
    add(named(clipboardData.files));
  };
  document.ondragover = (event) => {
    event.preventDefault();
    byId("drop").classList.add("over");
  };
  document.ondragleave = () => byId("drop").classList.remove("over");
  document.ondrop = (event) => {
    event.preventDefault();
    byId("drop").classList.remove("over");
    addDropped(event.dataTransfer).catch(complain);
  };
}
