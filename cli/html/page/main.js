// Puts the page together, for one process at a time.
import { byId, fill } from "./dom.js";
import { linkFixes, showFinding, showFindings } from "./findings.js";
import { processName, visible } from "./format.js";
import { listen } from "./gestures.js";
import { showJob } from "./job.js";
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

function goToFinding(index) {
  showFinding(page.process, index);
  if (!page.timeline) return;
  page.timeline.goToWorst(index);
  const fixes = byId("fixes").getBoundingClientRect();
  const hidden = byId("selection").getBoundingClientRect().bottom + 8 - window.innerHeight;
  if (hidden > 0) window.scrollBy(0, Math.min(hidden, fixes.top));
}

async function showProcess(job, process, site) {
  if (page.timeline) page.timeline.close();
  Object.assign(page, { process, timeline: null });
  fill(byId("process-name"), `In ${processName(process)}`);
  showSummary(process, job.categories);
  byId("fixes").hidden = byId("operations-section").hidden = !process.findings;
  byId("timeline").hidden = !process.timeline;
  if (!process.findings) return;
  linkFixes(process);
  const chosen = Math.max(process.findings.findIndex((finding) => finding.site === site), 0);
  showFindings(process, goToFinding);
  if (process.findings.length > 0) showFinding(process, chosen);
  showOperations(process);
  if (!process.timeline) return;

  const model = await Model.load(process, job.categories);
  if (page.process !== process) return;
  if (page.timeline) page.timeline.close();
  page.timeline = new Timeline(model, (index) => showFinding(process, index));
  listen(page.timeline);
  const [first] = process.findings;
  const leads = first && (process.bound === "syncs" || first.unfinished || first.fix.step_gain_ns > 0);
  if (site) goToFinding(chosen);
  else if (leads) page.timeline.goToWorst(0);
  else if (first) page.timeline.choose(0);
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
  const open = (process, site) => {
    page.ready = showProcess(job, process, site).catch(showFailure);
    if (processes) processes.markCurrent();
    return page.ready;
  };
  byId("data").remove();
  fill(byId("colophon"), `tracecp ${job.version}. Gains and replays are predictions from the recorded times.`);
  if (job.processes.length > 1) processes = showJob(job, () => page.process, open);
  await open(job.processes[0]);
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
page.ready = start().catch(showFailure);
