// A process's entries for the ranked list: waits, host sites, stalls and the region for a graph.
import { make } from "./dom.js";
import { waitEntry } from "./findings.js";
import { counted, duration, gainFigures, times } from "./format.js";
import { placeText, sourceOf, stackOf } from "./list.js";

export function gainFields(process, gain, stepGain) {
  const [amount, share] = gainFigures(process, { gain_ns: gain, step_gain_ns: stepGain });
  return { figure: make("b.good", amount), aside: share };
}

export function hostSiteDetails(site, cost) {
  return [
    make("h3", `${site.name ? placeText(site) : site.where}: ${site.what}`),
    sourceOf(site),
    make("p", site.advice),
    make("p.faint", cost,
      site.library && ` Mostly in ${placeText(site.library)}.`,
      site.holder && ` The GIL is held at ${placeText(site.holder)}.`),
    stackOf(site.stack),
  ];
}

function hostSiteEntry(process, index) {
  const site = process.host_sites[index];
  const cost = `It takes ${duration(site.total_ns)} in all, ${duration(site.on_path_ns)} of that on the critical path` +
    `${site.samples > 0 ? ` (${counted(site.samples, "sample")})` : ""}.`;
  return {
    key: `host ${index}`,
    site: site.site,
    where: site.where,
    what: site.what,
    ...gainFields(process, site.gain_ns, site.step_gain_ns),
    details: () => hostSiteDetails(site, cost),
    goTo: (timeline) => timeline.goToLongest("path", (label) => label.hostSite === index),
  };
}

function stallEntry(process, index) {
  const stall = process.stalls[index];
  const what = `${stall.kernel ? `first launch of ${stall.kernel}` : `slow ${stall.api}`}, ${times(stall.count)}`;
  return {
    key: `stall ${index}`,
    where: stall.name || stall.api,
    what,
    ...gainFields(process, stall.gain_ns, null),
    details: () => [make("h3", stall.name ? `${placeText(stall)}: ${what}` : what), sourceOf(stall),
      make("p", stall.advice)],
    goTo: (timeline) => timeline.goToLongest("call", (label) => label.name === stall.api),
  };
}

function regionEntry(process) {
  const region = process.graph_region;
  const what = `${counted(region.step_launches, "launch", "launches")} a step, for a CUDA graph`;
  return {
    key: "region",
    where: region.where,
    what,
    ...gainFields(process, region.gain_ns, region.step_gain_ns),
    details: () => [make("h3", `${region.where}: ${what}`), sourceOf(region), make("p", region.advice),
      region.called_from && make("p.faint", `Called from ${placeText(region.called_from)}.`)],
    goTo: (timeline) => timeline.goToSteadyStep(),
  };
}

function waitEntries(process, { first, count }) {
  return process.findings.slice(first, first + count).map((finding, i) => waitEntry(process, first + i));
}

// The order of the first screen, and then the other waits.
export function entriesOf(process) {
  const makers = {
    fixes: (index) => (process.fixes[index] ? waitEntries(process, process.fixes[index]) : []),
    host_sites: (index) => (process.host_sites[index] ? [hostSiteEntry(process, index)] : []),
    stalls: (index) => [stallEntry(process, index)],
    graph_region: () => [regionEntry(process)],
  };
  const isRanked = (index) => process.ranking.some((item) => item.in === "fixes" && item.index === index);
  const groups = [
    ...process.ranking.map((item) => makers[item.in](item.index)),
    ...process.fixes.map((fix, index) => (isRanked(index) ? [] : waitEntries(process, fix))),
  ].filter((group) => group.length > 0);
  groups.forEach(([entry], i) => {
    const earlier = groups[i - 1] || [];
    if (entry.givesLittle) {
      entry.caption = !earlier.some((other) => other.givesLittle) && make("p.faint", "Waits that give back little");
    } else if (earlier.length > 1 && !entry.caption) {
      entry.caption = make("p.faint", "On their own");
    }
  });
  return groups.flat();
}

export function introduction(process) {
  const next = process.next_step || "";
  if (process.findings.length === 0) {
    return process.evidence === "host-only" ? "No waits were seen."
      : `The host never waits for a result from the GPU. ${next}`;
  }
  if (process.joint_gain_ns === null) return "With no device activity no gains are claimed.";
  if (!process.findings.some(({ fix }) => fix.worth_fixing)) return `No wait is worth fixing. ${next}`;
  return `Gains of waits assume that the program can go on without the value. ${next}`;
}
