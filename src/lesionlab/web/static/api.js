async function post(address, options) {
  const response = await fetch(address, { method: "POST", ...options }).catch(() => {
    throw new Error("The server does not answer, or the file is over its size limit.");
  });
  if (response.ok) return response;
  const { detail } = await response.json().catch(() => ({}));
  throw new Error(typeof detail === "string" ? detail : `The server refused the request (${response.status}).`);
}

export const about = await (await fetch("/api/about")).json();

export async function analyze(entry, model, detail) {
  const body = new FormData();
  body.append("images", entry.file, "upload");
  body.append("model", model);
  body.append("detail", detail);
  if (entry.scale) body.append("mm_per_pixel", entry.scale);
  if (entry.outline) body.append("outline", JSON.stringify(entry.outline));
  try {
    const [{ card, view }] = await (await post("/api/analyze", { body })).json();
    return { card: { ...card, image: entry.name }, view };
  } catch (error) {
    const blank = { prediction: "", prior: "", scores: {}, measurements: {}, size: null, picture: "", outline: [], mask: "" };
    return { card: { ...blank, image: entry.name, status: "unreadable", flag: "not_assessed", reason: error.message } };
  }
}

export async function download(kind, cards, model) {
  const sent = cards.map((card) => (kind === "report" ? card : { ...card, picture: "" }));
  const options = { body: JSON.stringify(sent), headers: { "content-type": "application/json" } };
  const response = await post(`/api/download/${kind}?model=${model}`, options);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await response.blob());
  link.download = response.headers.get("content-disposition").split('"')[1];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
