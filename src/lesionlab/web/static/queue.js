// Analysing the images: those on view at once, and the rest a few at a time.
import { analyze } from "./api.js";
import { changeDetector } from "./dom.js";
import { changed, servedModel, state } from "./state.js";

const REQUESTS_AT_ONCE = 2;
const newModel = changeDetector();
let [running, recalling] = [0, 0];

// Resolves when the entry has its card or its failure. A failure never replaces a card.
export function analysed(entry, model = state.model) {
  if (entry.jobs[model]?.finished) return entry.jobs[model].finished;
  const job = { ...entry.jobs[model] }; // already done, if the list has its brief
  entry.jobs[model] = job;
  running++;
  job.finished = analyze(entry, model, "card")
    .then(({ card }) => {
      if (entry.jobs[model] === job) entry.cards[model] = card;
      job.done = true;
    })
    .catch((error) => {
      job.failure = error.message;
    })
    .finally(() => {
      running--;
      changed();
    });
  return job.finished;
}

// `recall` first fetches what a model has said before. A project's server keeps the rest of its
// cores for the image on view.
export function keepAnalysing(recall = null) {
  if (recall && newModel(servedModel().id)) {
    recalling++;
    recall().then(() => {
      recalling--;
      changed();
    });
  }
  while (!recalling && running < (recall ? 1 : REQUESTS_AT_ONCE)) {
    const next = state.entries.find(({ jobs }) => !jobs[state.model]);
    if (!next) return;
    analysed(next);
  }
}

export function retryFailures() {
  for (const entry of state.entries) entry.jobs = entry.jobs.map((job) => (job?.failure ? undefined : job));
  changed();
}
