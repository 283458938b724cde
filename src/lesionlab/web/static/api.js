// The server's calls, in the page's own terms.
import { request } from "./connection.js";
import { inputFields, state } from "./state.js";

const ROOM_FOR_FIELDS = 1_000_000;

const parsed = async (content) => JSON.parse(await (await content).text());

function postForm(address, fields) {
  const body = new FormData();
  for (const [name, value] of Object.entries(fields)) {
    if (value instanceof File && value.size > state.about.most_bytes - ROOM_FOR_FIELDS) {
      throw new Error(`The file is over the page's limit of ${state.about.most_bytes / 1e6} MB; save a smaller copy.`);
    }
    if (value instanceof File) body.append(name, value);
    else if (value !== "") body.append(name, value);
  }
  return request(address, { method: "POST", body });
}

function postJson(address, content) {
  return request(address, {
    method: "POST",
    body: JSON.stringify(content),
    headers: { "content-type": "application/json" },
  });
}

const imageOf = (entry) => (entry.file ? new File([entry.file], entry.name) : entry.name);

export async function analyze(entry, model, detail) {
  const { mask, mm_per_pixel } = entry.record;
  const outline_source = entry.record.outline_source === "model" ? "model" : "person";
  const inputs = JSON.stringify(Object.fromEntries(inputFields().map((name) => [name, entry.record[name] ?? ""])));
  const fields = { images: imageOf(entry), model, detail, mask, outline_source, mm_per_pixel, inputs };
  const [{ card, view }] = await parsed(postForm("/api/analyze", fields));
  return { card: { ...card, image: entry.name }, view };
}

export async function picture(entry, longest) {
  return postForm("/api/picture", { image: imageOf(entry), longest });
}

export async function maskAfter(stroke, entry, mask) {
  return (await parsed(postForm("/api/stroke", { image: imageOf(entry), stroke: JSON.stringify(stroke), mask }))).mask;
}

export async function changeBetween(before, after, model) {
  const drawn = ({ record }) => (record.outline_source === "model" ? "" : record.mask);
  const images = { before: imageOf(before), after: imageOf(after) };
  return parsed(postForm("/api/change", { ...images, before_mask: drawn(before), after_mask: drawn(after), model }));
}

export async function similarCases(entry) {
  const { patient_id, lesion_id } = entry.record;
  return parsed(postForm("/api/similar", { image: imageOf(entry), patient_id, lesion_id }));
}

export const sortFolder = (files) => parsed(postJson("/api/folder", files));
export const downloadOf = (kind, cards, model) => postJson(`/api/download/${kind}?model=${model}`, cards);

export const projectRecords = (version) => parsed(request(`/api/project?version=${version}`));
export const projectResults = (model) => parsed(request(`/api/project/results?model=${model}`));
export const projectDownloadOf = (kind, model) => request(`/api/project/download/${kind}?model=${model}`);
export const saveEdit = (image, before, after) => parsed(postJson("/api/project/edit", { image, before, after }));
export const thumbnailAddress = ({ name }) => `/api/project/thumbnail?image=${encodeURIComponent(name)}`;
