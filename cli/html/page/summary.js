// The top of the page: what ran, the verdict, and where the time went.
import { byId, fill, make, titled } from "./dom.js";
import { counted, duration, gainShare, isRange, percent } from "./format.js";
import { showSteps } from "./steps.js";

const SOURCES = {
  tracecp: "tracecp recording",
  kineto: "PyTorch profiler trace",
  nsys: "Nsight Systems export",
};

export function fillVerdict(element, headline, reason) {
  element.classList.toggle("long", reason.length > 130);
  fill(element, make("strong", headline), reason[0].toUpperCase() + reason.slice(1));
}

function showHeader(process) {
  // The program's folder says least.
  const command = process.command && process.command.replace(/^\S*\//, "");
  const title = process.label || (process.source === "tracecp" && command) || process.input;
  document.title = `${title} – tracecp`;
  titled(fill(byId("title"), title), process.command || title);
  fill(byId("badges"),
    make(process.evidence === "gpu" ? "span.badge" : "span.badge.caution", process.device),
    process.source !== "tracecp" && make("span.badge", SOURCES[process.source]),
    !process.complete && make("span.badge.caution", "incomplete"));
}

function showFigures(process) {
  const figure = (value, words, kind = "b") => make("div", make(kind, value), make("span.faint", words));
  const { joint_gain_ns: gain, joint_gain_low_ns: low } = process;
  const hasSteps = process.step_ns !== null;
  const floor = hasSteps ? process.step_floor_ns : process.floor_ns;
  const { steady } = process;
  const [busy, busyOf] = steady ? [steady.busy_ns, steady.mean_ns] : [process.device_busy_ns, process.net_ns];
  const saved = (ns, least, whole, words) => ns > 0 &&
    figure((isRange(ns, least) ? "" : "up to ") + gainShare(ns, least, whole), words,
      ns >= whole / 100 ? "b.good" : "b");
  fill(byId("figures"),
    figure(duration(process.window_ns), "run time"),
    hasSteps && figure(duration(process.step_ns), `per step (${counted(process.steps, "step")})`),
    floor !== null && figure(duration(floor), `${hasSteps ? "per step " : ""}if the host cost nothing`),
    busy !== null && figure(percent(Math.min(busy, busyOf), busyOf), "GPU busy"),
    steady ? saved(steady.joint_gain_ns, null, steady.mean_ns, "of a step saved with every wait gone")
      : saved(gain, low, process.net_ns, "saved with every wait gone"));
}

function painted(kind, category) {
  const element = make(kind);
  element.style.background = `var(--${category.name})`;
  return element;
}

function showBar(process, categories) {
  const { steady, window_ns: whole } = process;
  const shares = categories
    .map((category, i) => ({ ...category, ns: (steady || process).by_category[i] }))
    .filter((share) => share.ns > 0 && !share.one_off)
    .sort((a, b) => b.ns - a.ns);
  const net = shares.reduce((sum, share) => sum + share.ns, 0);
  const words = (share) => `${share.label} ${percent(share.ns, net)}`;
  byId("bar").hidden = shares.length === 0;
  fill(byId("bar"), shares.map((share) => {
    const part = titled(painted("div", share), `${words(share)}, ${duration(share.ns)}`);
    part.style.flex = `${(1000 * share.ns) / net} 0 0`;
    return part;
  }));
  fill(byId("legend"),
    shares.length > 0 && make("span.faint", steady ? "Critical path of a steady step" : "Critical path"),
    shares.filter((share) => share.ns >= net / 200)
      .map((share) => make("span", painted("span.key", share), words(share))),
    !steady && whole - net > whole / 100 &&
      make("span.faint", `Shares leave out ${duration(whole - net)} of start-up and overhead.`));
}

function whatIfText({ pattern, factor, matches, window_ns: window }, process) {
  if (window === null) {
    return `What if “${pattern}”: unknown, as ${matches ? "there is no device activity" : "nothing matches"}.`;
  }
  const gain = process.window_ns - window;
  return `If “${pattern}” (${counted(matches, "match", "matches")}) took ${factor} times as long, ` +
    `the run would take ${duration(window)}: ${duration(Math.abs(gain))} ${gain < 0 ? "more" : "less"}.`;
}

function showNotices(process) {
  const warnings = make("details", make("summary", counted(process.warnings.length, "warning")),
    make("ul", process.warnings.map((warning) => make("li", warning))));
  warnings.open = process.vital_notices.length > 0;
  fill(byId("notices"),
    !process.complete && make("p.notice", "The recording is incomplete: the figures cover only what it holds."),
    process.what_ifs.map((whatIf) => make("p.what-if", whatIfText(whatIf, process))),
    process.warnings.length > 0 && warnings,
    !process.findings && make("p.notice", "To keep this file small, it has no findings or timeline " +
      "for this process. Run tracecp report on its recording alone."));
}

// The steady steps' verdict is the headline, since a long run is made of them.
function showVerdicts({ verdict, steady, window_ns: whole }) {
  const { bound_by: bound, reason } = (steady || { verdict }).verdict;
  fillVerdict(byId("verdict"), bound ? `Bound by ${bound}` : "No verdict", `${reason}.`);
  byId("whole-verdict").hidden = !steady || steady.to_ns - steady.from_ns > whole * 0.8;
  if (!steady) return;
  fill(byId("whole-verdict"),
    `Set-up and warm-up take ${duration(steady.from_ns)}, and the ${counted(steady.count, "steady step")} ` +
    `${duration(steady.to_ns - steady.from_ns)}, of ${duration(whole)}. The whole run: ${verdict.text}`);
}

export function showSummary(process, categories) {
  showHeader(process);
  showVerdicts(process);
  showFigures(process);
  showBar(process, categories);
  showNotices(process);
  showSteps(process);
}
