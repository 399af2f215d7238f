// The list of findings, and the chosen one in full.
import { button, byId, fill, make, markCurrent, titled } from "./dom.js";
import { counted, duration, gainShare, gainText, times } from "./format.js";

const FRAMES_AT_FIRST = 4;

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

// Two lines, each with words on the left and a figure on the right.
export function siteButton(site, figure, aside, onclick) {
  const what = `${site.what}, ${times(site.count)}`;
  const element = button("button.site", onclick, make("b", site.where), figure,
    make("span.faint", what), make("span.faint", aside));
  return titled(element, `${site.where}: ${what}`);
}

function fixGain(fix) {
  return fix.step_gain_ns > 0 ? `${gainText(fix.step_gain_ns, fix.step_gain_low_ns)} a step`
    : gainText(fix.gain_ns, fix.gain_low_ns);
}

function fixShare(process, fix) {
  return fix.step_gain_ns > 0
    ? `${gainShare(fix.step_gain_ns, fix.step_gain_low_ns, process.steady.mean_ns)} of a step`
    : `${gainShare(fix.gain_ns, fix.gain_low_ns, process.net_ns)} of the run`;
}

function findingButton(process, finding, onclick) {
  const { fix } = finding;
  if (fix.worth_fixing && fix.count === 1) {
    return siteButton(finding, make("b.good", fixGain(fix)), fixShare(process, fix), onclick);
  }
  const gain = finding.gain_ns === null ? "gain unknown"
    : finding.gain_ns ? `saves ${duration(finding.gain_ns)} alone` : "no gain alone";
  const state = ["unfinished", "accepted", "final"].find((name) => finding[name]);
  return siteButton(finding, make("span", `blocked ${duration(finding.blocked_ns)}`), state || gain, onclick);
}

function captionBefore(process, index) {
  const { fix } = process.findings[index];
  const earlier = index > 0 && process.findings[index - 1].fix;
  if (fix.first !== index || process.joint_gain_ns === null) return null;
  if (!fix.worth_fixing) return (!earlier || earlier.worth_fixing) && make("p.faint", "Waits that give back little");
  if (fix.count === 1) return earlier && earlier.count > 1 && make("p.faint", "On their own");
  return make("p", `${fix.count} sites that pay only together: `,
    make("b.good", fixGain(fix)));
}

function introduction(process) {
  const next = process.next_step || "";
  if (process.findings.length === 0) {
    return process.evidence === "host-only" ? "No waits were seen."
      : `The host never waits for a result from the GPU. ${next}`;
  }
  if (process.joint_gain_ns === null) return "With no device activity no gains are claimed.";
  if (!process.findings.some(({ fix }) => fix.worth_fixing)) return `No wait is worth fixing. ${next}`;
  return `Gains assume that the program can go on without waiting for the value. ${next}`;
}

export function moveWithArrows(list) {
  list.onkeydown = (event) => {
    const sites = [...list.querySelectorAll(".site")];
    const next = sites[sites.indexOf(event.target) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    next.focus();
  };
}

export function showFindings(process, onChoose) {
  const more = process.findings_left_out;
  fill(byId("fixes-note"), introduction(process));
  byId("fixes-body").hidden = process.findings.length === 0;
  byId("fixes-body").classList.toggle("several", process.findings.length > 1);
  fill(byId("findings"),
    process.findings.map((finding, i) =>
      [captionBefore(process, i), findingButton(process, finding, () => onChoose(i))]),
    more > 0 && make("p.faint", `${counted(more, "more finding")} in the JSON report`));
  moveWithArrows(byId("findings"));
}

function placeText(place) {
  if (place.definition_line) return `${place.name} (defined at line ${place.definition_line})`;
  return place.caller && place.line ? `${place.name} in ${place.caller}` : place.name;
}

// The user's own frames come first, and the libraries' on request.
function stackOf(process, finding) {
  const frame = (place) => titled(make(place.own ? "li.own" : "li", placeText(place)), place.source || "");
  const own = finding.stack.filter((place) => place.own).slice(0, FRAMES_AT_FIRST);
  if (finding.stack.length === 0) {
    return make("p.faint", "The trace has no stack for this call.",
      process.source === "kineto" && " PyTorch's profiler records one with with_stack=True.");
  }
  const depth = finding.stack.length;
  return [
    own.length > 0 && make("ol.stack", own.map(frame)),
    own.length < depth && make("details",
      make("summary.faint", `Whole stack, ${counted(depth, "frame")}`),
      make("ol.stack", finding.stack.map(frame))),
  ];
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

export function showFinding(process, index) {
  const finding = process.findings[index];
  const place = finding.name && finding;
  const list = byId("findings");
  const sites = list.querySelectorAll(".site");
  const { offsetTop, offsetHeight } = sites[index];
  markCurrent(sites, sites[index]);
  list.scrollTop = Math.min(Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight), offsetTop);
  fill(byId("finding"),
    make("h3", place ? placeText(place) : `${finding.what} ${finding.range ? `in range ${finding.range}` : ""}`),
    place && place.source && make("pre", place.line && make("span", `${place.line}`), place.source.trim()),
    make("p", finding.remedy),
    make("p.faint", costOf(finding), ` ${finding.experiment}`),
    stackOf(process, finding)).scrollTop = 0;
}
