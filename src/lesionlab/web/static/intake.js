// Files by button, drop or paste, handed on as {file, name}.
import { byId, complain } from "./dom.js";

const isPhoto = (name) =>
  /\.(jpe?g|jpe|jfif|mpo|png|bmp|tiff?|webp|dcm|dicom|hei[cf])$/i.test(name) &&
  !/(^|\/)\.|[_\- ](segmentation|mask|seg|gt|superpixels)\.\w+$|(^|\/)masks?\//i.test(name);

async function* filesUnder(entry, top = true) {
  const name = entry.fullPath.slice(1);
  if (entry.isFile) {
    if (top || isPhoto(name)) yield { file: await new Promise((done, fail) => entry.file(done, fail)), name };
    return;
  }
  const reader = entry.createReader();
  for (let part; (part = await new Promise((done, fail) => reader.readEntries(done, fail))).length; ) {
    for (const child of part) yield* filesUnder(child, false);
  }
}

export function listenForFiles(add) {
  const named = (files) => [...files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));
  for (const [button, input] of [["choose", "files"], ["choose-folder", "folder"]]) {
    byId(button).onclick = () => byId(input).click();
    byId(input).onchange = ({ target }) => {
      add(named(target.files).filter(({ name }) => input === "files" || isPhoto(name)));
      target.value = "";
    };
  }
  document.onpaste = ({ clipboardData }) => clipboardData.files.length && add(named(clipboardData.files));
  document.ondragover = (event) => {
    event.preventDefault();
    byId("drop").classList.add("over");
  };
  document.ondragleave = () => byId("drop").classList.remove("over");
  document.ondrop = async (event) => {
    event.preventDefault();
    byId("drop").classList.remove("over");
    const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry()).filter(Boolean);
    const found = entries.length ? [] : named(event.dataTransfer.files);
    try {
      for (const entry of entries) for await (const file of filesUnder(entry)) found.push(file);
      add(found);
    } catch (error) {
      complain(error);
    }
  };
}
