// Several processes: who waits for whom, the findings merged by site, and a table to choose from.
import { button, byId, fill, make } from "./dom.js";
import { moveWithArrows, siteButton } from "./findings.js";
import { duration, processName } from "./format.js";
import { fillVerdict } from "./summary.js";
import { Table, timeColumn } from "./table.js";

function jobVerdict({ processes, peers_wait_ns: wait }) {
  const [leader] = processes;
  const incomplete = processes.filter((process) => !process.complete).length;
  const caution = incomplete ? ` The recordings of ${incomplete} are incomplete.` : "";
  if (wait === null) {
    return `${processes.length} processes: the longest is ${processName(leader)}, ` +
      `at ${duration(leader.window_ns)}.${caution}`;
  }
  return `The others wait for ${processName(leader)}: of ${processes.length} processes, ` +
    `the median one is ${duration(wait)} longer in collectives.${caution}`;
}

function mergedButton(job, merged, onclick) {
  const hasGain = merged.gain_ns[1] !== null;
  const [least, median, most] = (hasGain ? merged.gain_ns : merged.blocked_ns).map(duration);
  const figure = `${hasGain ? "up to" : "blocked"} ${median}${merged.needs_group ? " with others" : ""}`;
  const spread = `${least} to ${most}, in ${merged.processes} of ${job.processes.length}`;
  return siteButton(merged, make(merged.worth ? "b.good" : "span", figure), spread, onclick);
}

function processColumns(job, open) {
  const role = (process) => [
    process === job.processes[0] && job.peers_wait_ns !== null && "straggler",
    !process.complete && "incomplete",
    process.evidence === "host-only" && "host only",
  ].filter(Boolean).map((words) => [" ", make("span.badge.caution", words)]);
  const name = (process) =>
    make("span", button("button.link", () => open(process), processName(process)), role(process));
  return [
    { title: "Process", key: (process) => process.index, cell: name },
    timeColumn("Run time", "window_ns"),
    timeColumn("Step", "step_ns"),
    timeColumn("Collectives", "communication_ns"),
    timeColumn("Gain", "joint_gain_ns"),
    {
      title: "Bound by",
      key: (process) => process.bound,
      cell: (process) => (process.bound || "–").replace("_", " ").replace("gpu", "GPU"),
    },
  ];
}

// `open` shows a process, and a site in it. Returns the table of processes.
export function showJob(job, current, open) {
  const openSite = ({ site }) => {
    const has = (process) => (process.findings || []).some((finding) => finding.site === site);
    const process = [current(), ...job.processes].find(has);
    if (process) open(process, site);
  };
  const table = new Table(byId("processes"), processColumns(job, open), 0, (row) => row === current());
  table.show(job.processes);
  fillVerdict(byId("job-verdict"), jobVerdict(job));
  fill(byId("job-findings"),
    !job.findings.some(({ worth }) => worth) && make("p.faint", "No wait is worth fixing in any process."),
    job.findings.map((merged) => mergedButton(job, merged, () => openSite(merged))));
  moveWithArrows(byId("job-findings"));
  byId("job").hidden = byId("process-name").hidden = false;
  return table;
}
