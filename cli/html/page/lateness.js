// A map of how late each rank came to its collectives, step by step.
import { button, byId, fill, make, titled } from "./dom.js";
import { duration } from "./format.js";

// The stretch of the job's time in which a process, or else any, was latest.
export function latestStretch({ rows, starts_ns: starts }, process) {
  const own = rows.filter((row) => process === undefined || row.process === process);
  const first = Math.floor((starts.length - 1) / 4); // past the warm-up
  const worst = starts.slice(1).map((end, i) => (i < first ? -1 : Math.max(0, ...own.map((row) => row.late_ns[i]))));
  const cell = worst.indexOf(Math.max(...worst));
  return [starts[cell], starts[cell + 1]];
}

// `show` takes a stretch of the job's time.
export function showLateness({ map, ranks, whole }, show) {
  byId("lateness-part").hidden = !map;
  if (!map) return;
  const { steps_in_cell: each, starts_ns: starts } = map;
  const firstSteady = Math.ceil(whole.step_chart.warmup_count / each);
  // Ranks that keep pace should look it, so the scale is at least a tenth of a step.
  const top = Math.max(whole.step_ns / 10, 1, ...map.rows.flatMap((row) => row.late_ns.slice(firstSteady)));
  const cellOf = (row, ns, i) => {
    const cell = make("div");
    const steps = each > 1 ? `the worst of steps ${i * each + 1} to ${(i + 1) * each}` : `step ${i + 1}`;
    cell.style.setProperty("--late", `${Math.round(100 * Math.min(ns / top, 1))}%`);
    cell.onclick = () => show(starts[i], starts[i + 1]);
    return titled(cell, `${row.name}, ${steps}: ${ns > 0 ? `${duration(ns)} late` : "not late"}`);
  };
  byId("lateness").style.setProperty("--name-width", `${Math.max(...map.rows.map((row) => row.name.length)) + 1}ch`);
  fill(byId("lateness"), [...map.rows].sort((a, b) => a.order - b.order).map((row) => make("div",
    button("button.link", () => show(...latestStretch(map, row.process)), row.name),
    row.late_ns.map((ns, i) => cellOf(row, ns, i)))));
  fill(byId("lateness-note"),
    `A column is ${each > 1 ? `${each} steps` : "a step"}; the darkest is ${duration(top)} behind the other ranks. ` +
    "A click goes there.", map.rows.length < ranks.length && ` These are the ${map.rows.length} latest ranks.`);
}
