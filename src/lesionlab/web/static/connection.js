// Requests that wait while the server is away, and notice when it comes back as another.
import { changed, notify, state } from "./state.js";

const ATTEMPTS = 4;
const RETRY_MILLISECONDS = 400;
const OTHER_SETUP = 412;
const SERVER_FAULT = 500;
const AWAY = "The server does not answer. Start it again; your work waits here and will go on.";

let reconnecting = null;

const pause = (milliseconds) => new Promise((resume) => setTimeout(resume, milliseconds));

function adopt(about) {
  const earlier = state.about;
  if (earlier?.setup === about.setup) return;
  const [before, now] = [earlier, about].map((offer) =>
    offer?.models.map(({ name, id }) => `${name} (${id})`).join(", "),
  );
  if (earlier && before !== now) {
    for (const entry of state.entries) Object.assign(entry, { cards: [], jobs: [] });
    changed({ model: 0, bothModels: false });
    notify(
      "model",
      `The server now runs another model, ${now}, so every image is analysed again. Your edits are kept.`,
    );
  }
  changed({ about });
}

async function waitForServer() {
  for (;;) {
    const about = await fetch("/api/about")
      .then((response) => (response.ok ? response.json() : null))
      .catch(() => null);
    const project = state.about ? state.about.project : about?.project;
    if (about && (!project || project.id === about.project?.id)) {
      notify("connection", null);
      return adopt({ ...about, project });
    }
    const text = about
      ? `The server no longer has ${project.name} open. Start it on that folder again, or reload.`
      : AWAY;
    if (state.notices.get("connection")?.text !== text) notify("connection", text, {});
    await pause(RETRY_MILLISECONDS);
  }
}

export function connect() {
  reconnecting ??= waitForServer().finally(() => {
    reconnecting = null;
  });
  return reconnecting;
}

// An error carries the `answer` of a server that refused.
export async function request(address, options = {}) {
  for (let attempt = 1; ; attempt++) {
    await reconnecting;
    const headers = { ...options.headers, "x-lesionlab-setup": state.about.setup };
    const response = await fetch(address, { ...options, headers }).catch(() => null);
    const content = await response?.blob().catch(() => null); // the server can also stop part way
    if (content && response.ok) return content;
    const mayPass = !content || [OTHER_SETUP, SERVER_FAULT].includes(response.status);
    if (!mayPass || attempt === ATTEMPTS) throw await failure(response, content);
    await pause((attempt - 1) * RETRY_MILLISECONDS);
    await connect();
  }
}

async function failure(response, content) {
  if (!content) return new Error("The request keeps failing. If the file was moved or changed, add it again.");
  const answer = await new Response(content).json().catch(() => ({}));
  const faults =
    Array.isArray(answer.detail) && answer.detail.map(({ loc, msg }) => `${loc.at(-1)}: ${msg}.`).join(" ");
  const message = faults || answer.detail || `The server failed (${response.status}).`;
  return Object.assign(new Error(message), { answer });
}
