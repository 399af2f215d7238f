// Puts the page together, for one process at a time.
import { entriesOf, introduction } from "./changes.js";
import { button, byId, fill } from "./dom.js";
import { linkFixes } from "./findings.js";
import { chooseScope, showFlame } from "./flame.js";
import { counted, visible } from "./format.js";
import { listen } from "./gestures.js";
import { jobEntries, showJob } from "./job.js";
import { showLaunches, showLines } from "./lines.js";
import { showEntries, showEntry } from "./list.js";
import { Model } from "./model.js";
import { showSummary } from "./summary.js";
import { showOperations } from "./table.js";
import { Timeline } from "./timeline.js";

// For the browser's console, and for tests. `ready` settles once the process is shown.
const page = (window.tracecp = { process: null, timeline: null, ready: null });

function setTheme(isDark) {
  document.documentElement.dataset.theme = isDark ? "dark" : "light";
  fill(byId("theme"), isDark ? "Light" : "Dark").onclick = () => setTheme(!isDark);
  if (page.timeline) page.timeline.repaint();
}

function goToEntry(entry) {
  showEntry(entry);
  if (!page.timeline) return;
  entry.goTo(page.timeline);
  const fixes = byId("fixes").getBoundingClientRect();
  const hidden = byId("selection").getBoundingClientRect().bottom + 8 - window.innerHeight;
  if (hidden > 0) window.scrollBy(0, Math.min(hidden, fixes.top));
}

function showList(job, process, open) {
  if (process.isJob) {
    const entries = jobEntries(job, open);
    const note = process.joint_gain_ns === null ? "Gains are each process's own, with the others keeping up."
      : "Gains are the job's, with a site fixed on every rank.";
    showEntries(entries, `${note} ${process.next_step || ""}`, "", goToEntry);
    return entries;
  }
  const more = process.findings_left_out;
  linkFixes(process);
  const entries = entriesOf(process);
  const caution = job.whole ? "These gains take the other ranks to keep up; the job's are under The whole job. " : "";
  showEntries(entries, caution + introduction(process),
    more > 0 && `${counted(more, "more finding")} in the JSON report`, goToEntry);
  return entries;
}

function showSections(job, process, open) {
  const name = byId("process-name");
  name.hidden = (job.processes.length === 1 && !job.whole) || process.isJob;
  fill(name, `In ${process.name}`, job.whole && button("button.link", () => open(job.whole), "The whole job"));
  showSummary(process, job.categories);
  for (const id of ["fixes", "timeline", "flame-section", "lines-section"]) byId(id).hidden = !process.timeline;
  byId("operations-section").hidden = !process.operations;
  byId("collectives-section").hidden = !process.isJob;
  showLaunches(process);
  if (process.operations) showOperations(process);
  if (!process.flame) return;
  chooseScope(process, (scope) => {
    showFlame(process.flame, scope);
    showLines(process.flame, scope);
  });
}

// It opens on `site` or on `stretch`, if either is given.
async function showProcess(job, process, { site, stretch }, open) {
  if (page.timeline) page.timeline.close();
  Object.assign(page, { process, timeline: null });
  showSections(job, process, open);
  if (!process.timeline) return;
  const entries = showList(job, process, open);
  const asked = site && entries.find((entry) => entry.site === site);
  const [first] = entries;
  if (first) showEntry(asked || first);

  const model = await Model.load(process, job.categories);
  if (page.process !== process) return;
  if (page.timeline) page.timeline.close();
  page.timeline = new Timeline(model, (key) => entries.filter((entry) => entry.key === key).forEach(showEntry));
  listen(page.timeline);
  if (stretch) page.timeline.showAround(...stretch);
  else if (asked) goToEntry(asked);
  else if (first && first.leads === false) page.timeline.choose(first.finding);
  else if (first) first.goTo(page.timeline);
}

function showFailure(error) {
  const advice = "DecompressionStream" in window ? "" : " It needs a browser from 2023 or later.";
  fill(byId("failure"), `This report could not be shown in full (${error.message}).${advice}`).hidden = false;
  throw error;
}

async function start() {
  const job = JSON.parse(byId("data").textContent, (key, value) =>
    typeof value === "string" ? visible(value) : value);
  let processes = null;
  const open = (process, site, stretch) => {
    if (stretch && process === page.process && page.timeline) page.timeline.showAround(...stretch);
    else page.ready = showProcess(job, process, { site, stretch }, open).catch(showFailure);
    if (stretch) byId("selection").scrollIntoView({ block: "nearest" });
    if (processes) processes.markCurrent();
    return page.ready;
  };
  if (job.whole) {
    const [{ label, command, source }] = job.processes;
    const warnings = [...new Set([...job.notices, ...job.whole.warnings])];
    Object.assign(job.whole, { isJob: true, findings: [], isOfSeveral: job.processes.length > 1, label, command, source,
      warnings, input: counted(job.processes.length, "process", "processes") });
  }
  byId("data").remove();
  fill(byId("colophon"), `tracecp ${job.version}. Gains and replays are predictions from the recorded times.`);
  if (job.processes.length > 1 || job.whole || job.hang) processes = showJob(job, () => page.process, open);
  await open(job.whole || job.processes[0]);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
page.ready = start().catch(showFailure);
