// A wait as an entry of the ranked list.
import { make } from "./dom.js";
import { duration, gainFigures, times } from "./format.js";
import { placeText, sourceOf, stackOf } from "./list.js";

// Gives each finding its fix, as the page wants them.
export function linkFixes({ findings = [], fixes = [] }) {
  for (const fix of fixes) {
    Object.assign(fix, { first: fix.findings[0], count: fix.findings.length });
    for (const finding of findings.slice(fix.first, fix.first + fix.count)) {
      Object.assign(finding, { fix, final: finding.final_count === finding.count,
        stack: finding.stack.filter((place) => place.name) });
    }
  }
}

function waitFigures(process, finding) {
  const { fix } = finding;
  if (fix.worth_fixing && fix.count === 1) {
    const [amount, share] = gainFigures(process, fix);
    return { figure: make("b.good", amount), aside: share };
  }
  const gain = finding.gain_ns === null ? "gain unknown"
    : finding.gain_ns ? `saves ${duration(finding.gain_ns)} alone` : "no gain alone";
  const state = ["unfinished", "accepted", "final"].find((name) => finding[name]);
  return { figure: make("span", `blocked ${duration(finding.blocked_ns)}`), aside: state || gain };
}

function costOf(finding) {
  return [
    `Blocked ${duration(finding.blocked_ns)} in all`,
    finding.waited_for.length > 0 && `, mostly for ${finding.waited_for[0].name}`,
    finding.name && finding.range && `, in range ${finding.range}`,
    finding.library && `, through ${finding.library.name}`,
    ".",
    finding.gain_ns !== null &&
      ` Fixed alone it saves ${finding.gain_ns ? `up to ${duration(finding.gain_ns)}` : "nothing"}`,
    finding.gain_ns !== null && finding.potential_ns !== finding.gain_ns &&
      `; with all others fixed, ${duration(finding.potential_ns)}`,
    finding.gain_ns !== null && ".",
    finding.unfinished && " One of its calls never returned.",
  ];
}

function waitDetails(process, finding) {
  const range = finding.range ? `in range ${finding.range}` : "";
  return [
    make("h3", finding.name ? placeText(finding) : `${finding.what} ${range}`),
    sourceOf(finding),
    make("p", finding.remedy),
    make("p.faint", costOf(finding), ` ${finding.experiment}`),
    finding.stack.length > 0 ? stackOf(finding.stack) : make("p.faint", "The trace has no stack for this call.",
      process.source === "kineto" && " PyTorch's profiler records one with with_stack=True."),
  ];
}

export function waitEntry(process, index) {
  const finding = process.findings[index];
  const { fix } = finding;
  const opensGroup = fix.worth_fixing && fix.count > 1 && fix.first === index;
  return {
    key: `wait ${index}`,
    site: finding.site,
    where: finding.where,
    what: `${finding.what}, ${times(finding.count)}`,
    ...waitFigures(process, finding),
    givesLittle: process.joint_gain_ns !== null && !fix.worth_fixing,
    // Whether the page should open on it, and not on the whole run.
    leads: process.bound === "syncs" || finding.unfinished || fix.step_gain_ns > 0,
    caption: opensGroup &&
      make("p", `${fix.count} sites that pay only together: `, make("b.good", gainFigures(process, fix)[0])),
    details: () => waitDetails(process, finding),
    goTo: (timeline) => timeline.goToWorst(index),
    finding: index,
  };
}
