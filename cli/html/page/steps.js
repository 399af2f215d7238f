// A bar for each step, and what the slowest ones did.
import { byId, fill, make, titled } from "./dom.js";
import { duration, number } from "./format.js";

export function showSteps({ step_chart: chart }) {
  const { bars, steps_in_bar: each, slowest } = chart;
  const firstSteady = Math.floor(chart.warmup_count / each);
  byId("steps").hidden = bars.length < 3;
  if (bars.length < 3) return;
  // A warm-up step can be a thousand times the others, so it may run off the top.
  const top = Math.max(...bars.slice(firstSteady), 1);
  fill(byId("steps-note"), `The top is ${duration(top)}.`,
    each > 1 && ` Each bar is the slowest of ${each} steps.`, firstSteady > 0 && " Warm-up is grey.",
    chart.left_out > 0 && ` The last ${number(chart.left_out)} steps are not drawn.`);
  fill(byId("step-bars"), bars.map((ns, i) => {
    const isSlow = slowest.some(({ index }) => Math.floor(index / each) === i);
    const bar = make(i < firstSteady ? "div.warm-up" : isSlow ? "div.slow" : "div");
    bar.style.height = `${Math.min((100 * ns) / top, 100)}%`;
    return titled(bar, `Step ${i * each + 1}: ${duration(ns)}`);
  }));
  fill(byId("slowest"), slowest.map((step) => make("p.faint",
    `Step ${step.index + 1} takes ${duration(step.duration_ns)}: ` +
    `${duration(step.excess_ns)} more than usual in ${step.cause}`)));
}
