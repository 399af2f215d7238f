// Several processes: what to fix in all of them, who is late, and a table to choose from.
import { gainFields, hostSiteDetails } from "./changes.js";
import { button, byId, fill, make } from "./dom.js";
import { duration, times } from "./format.js";
import { latestStretch, showLateness } from "./lateness.js";
import { entryButton, moveWithArrows, placeText, sourceOf, stackOf } from "./list.js";
import { fillVerdict } from "./summary.js";
import { countColumn, Table, textColumn, timeColumn } from "./table.js";

function jobVerdict({ processes, hang, peers_wait_ns: wait }) {
  if (hang) return ["The job hangs", "all below is about the time before that."];
  const [leader] = processes;
  const incomplete = processes.filter((process) => !process.complete).length;
  const caution = incomplete ? ` The recordings of ${incomplete} are incomplete.` : "";
  if (wait === null) {
    return [`${processes.length} processes`,
      `the longest is ${leader.name}, at ${duration(leader.window_ns)}.${caution}`];
  }
  return [`The others wait for ${leader.name}`,
    `of ${processes.length} processes, the median one is ${duration(wait)} longer in collectives.${caution}`];
}

// The job's gain where it has one, and else the median process's with the spread.
function figuresOf(job, merged) {
  if (job.whole && merged.job_gain_ns !== null && merged.worth) {
    return gainFields(job.whole, merged.job_gain_ns, merged.job_step_gain_ns);
  }
  const among = `in ${merged.processes} of ${job.processes.length}`;
  if (job.whole && merged.job_gain_ns !== null) {
    const gain = merged.job_gain_ns ? `up to ${duration(merged.job_gain_ns)}` : "no gain";
    return { figure: make("span", gain), aside: among };
  }
  const hasGain = merged.gain_ns[1] !== null;
  const [least, median, most] = (hasGain ? merged.gain_ns : merged.blocked_ns || merged.total_ns).map(duration);
  const figure = `${hasGain ? "up to" : "blocked"} ${median}${merged.needs_group ? " with others" : ""}`;
  return { figure: make(merged.worth ? "b.good" : "span", figure), aside: `${least} to ${most}, ${among}` };
}

function processWith(job, current, site) {
  const has = ({ findings = [], host_sites: hostSites = [] }) =>
    [...findings, ...hostSites].some((other) => other.site === site);
  return [current, ...job.processes].find((process) => process && has(process));
}

function linkTo(process, site, open) {
  return process && make("p", button("button.link", () => open(process, site), `Show ${process.name} alone`));
}

function mergedWaitEntry(job, index, open) {
  const wait = job.findings[index];
  return {
    key: `merged ${index}`,
    site: wait.site,
    where: wait.where,
    what: `${wait.what}, ${times(wait.count)}`,
    ...figuresOf(job, wait),
    details: () => [make("h3", wait.name ? placeText(wait) : wait.what), sourceOf(wait), make("p", wait.remedy),
      wait.needs_group && make("p.faint", "It pays only together with other waits."),
      linkTo(processWith(job, null, wait.site), wait.site, open), stackOf(wait.stack)],
    goTo: (timeline) => timeline.goToLongest("call", (label) => label.finding === index),
  };
}

function mergedHostEntry(job, index, open) {
  const site = job.host_sites[index];
  const [least, , most] = site.total_ns.map(duration);
  const cost = `It takes ${least === most ? most : `${least} to ${most}`} in ${site.processes} ` +
    `of ${job.processes.length} processes.`;
  return {
    key: `host ${index}`,
    site: site.site,
    where: site.where,
    what: site.what,
    ...figuresOf(job, site),
    details: () => [...hostSiteDetails(site, cost), linkTo(processWith(job, null, site.site), site.site, open)],
    goTo: (timeline) => timeline.goToLongest("path", (label) => label.hostSite === index),
  };
}

function latenessEntry(job, index, open) {
  const late = job.lateness[index];
  const { cause } = late;
  return {
    key: `late ${index}`,
    where: late.title,
    what: cause ? `${cause.where}: ${cause.what}` : late.reason,
    ...(late.job_gain_ns === null ? { figure: make("span", "gain unknown") }
      : gainFields(job.whole, late.job_gain_ns, late.job_step_gain_ns)),
    details: () => [make("h3", late.title), make("p", late.reason), cause && sourceOf(cause), make("p", late.advice),
      linkTo(job.processes.find((process) => process.index === late.process), cause && cause.site, open),
      cause && stackOf(cause.stack)],
    goTo: (timeline) => job.map && timeline.showAround(...latestStretch(job.map, late.process)),
  };
}

// Without a ranking for the job, host sites go among the waits by the median process's gain.
function rankingOf(job) {
  if (job.ranking && job.whole.joint_gain_ns !== null) return job.ranking;
  const worth = (list) => job[list].map((item, index) => ({ in: list, index, item })).filter(({ item }) => item.worth);
  return [
    ...(job.lateness || []).map((late, index) => ({ in: "lateness", index })),
    ...[...worth("findings"), ...worth("host_sites")].sort((a, b) => b.item.gain_ns[1] - a.item.gain_ns[1]),
  ];
}

// `open` shows a process, and a site in it.
export function jobEntries(job, open) {
  const makers = { findings: mergedWaitEntry, host_sites: mergedHostEntry, lateness: latenessEntry };
  const ranking = rankingOf(job).filter((item) => job[item.in][item.index]);
  const rest = [...job.findings.keys()]
    .filter((index) => !ranking.some((item) => item.in === "findings" && item.index === index))
    .map((index) => mergedWaitEntry(job, index, open));
  if (rest.length > 0) {
    rest[0].caption = make("p.faint", ranking.length ? "Other waits" : "No wait is worth fixing in any process.");
  }
  return [...ranking.map((item) => makers[item.in](job, item.index, open)), ...rest];
}

function processColumns(job, open) {
  const role = (process) => [
    !job.whole && process === job.processes[0] && job.peers_wait_ns !== null && "straggler",
    job.whole && job.lateness.some((late) => late.process === process.index) && "late",
    !process.complete && "incomplete",
    process.evidence === "host-only" && "host only",
  ].filter(Boolean).map((words) => [" ", make("span.badge.caution", words)]);
  const name = (process) => make("span", button("button.link", () => open(process), process.name), role(process));
  const inJob = [timeColumn("On the path", "on_path_ns"), timeColumn("Late by", "late_ns"),
    timeColumn("Waits for others", "waited_ns")];
  const alone = [timeColumn("Run time", "window_ns"), timeColumn("Step", "step_ns"),
    timeColumn("Collectives", "communication_ns"), timeColumn("Gain", "joint_gain_ns")];
  return [
    { title: "Process", key: (process) => process.index, cell: name },
    ...(job.whole ? inJob : alone),
    {
      title: "Bound by",
      key: (process) => process.bound,
      cell: (process) => (process.bound || "–").replace("_", " ").replace("gpu", "GPU"),
    },
  ];
}

function showUnjoined(job, current, open) {
  const openSite = ({ site }) => {
    const process = processWith(job, current(), site);
    if (process) open(process, site);
  };
  fillVerdict(byId("job-verdict"), ...jobVerdict(job));
  fill(byId("job-findings"),
    jobEntries(job, open).map((entry) => [entry.caption, entryButton(entry, () => openSite(entry))]));
  moveWithArrows(byId("job-findings"));
}

// The job is shown as a process is, so this section has only what is about its ranks.
function showJoined(job, open) {
  for (const field of ["on_path_ns", "late_ns", "waited_ns"]) {
    const byProcess = new Map();
    for (const rank of job.ranks) byProcess.set(rank.process, (byProcess.get(rank.process) || 0) + rank[field]);
    for (const process of job.processes) process[field] = byProcess.get(process.index) ?? null;
  }
  const rate = (row) => (row.bus_rate === null ? "–" : (row.bus_rate / 1e9).toFixed(1));
  byId("job-verdict").hidden = byId("job-findings").parentElement.hidden = true;
  byId("fixes").after(byId("job"));
  showLateness(job, (from, to) => open(job.whole, null, [from, to]));
  new Table(byId("collectives"), [
    textColumn("Operation", "operation"), textColumn("Among", "communicator"), countColumn("Count", "count"),
    timeColumn("Transfer", "transfer_ns"), timeColumn("Waiting for the last", "imbalance_ns"),
    timeColumn("Beside other kernels", "overlap_ns"), timeColumn("On the path", "on_path_ns"),
    { title: "Bus GB/s", isNumber: true, key: (row) => row.bus_rate, cell: rate },
  ], 6).show(job.collectives);
}

// `open` shows a process, and a site or a stretch of time in it. Returns the table of processes.
export function showJob(job, current, open) {
  if (job.whole) showJoined(job, open);
  else showUnjoined(job, current, open);
  fill(byId(job.whole ? "hang" : "job-notices"), job.hang && make("p.notice", job.hang),
    !job.whole && job.notices.filter((text) => text !== job.hang).map((text) => make("p.faint", text)));
  const table = new Table(byId("processes"), processColumns(job, open), 0, (row) => row === current());
  table.show(job.processes);
  byId("job").hidden = false;
  return table;
}
