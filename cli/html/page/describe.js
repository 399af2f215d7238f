// Items, and what the timeline leaves out, in words.
import { button, make } from "./dom.js";
import { counted, duration, moment, number } from "./format.js";

const REASONS = {
  launch: "after its launch",
  stream_order: "after earlier work on its stream",
  default_stream: "ordered by the default stream",
  event_wait: "after an event on another stream",
  inferred_event_wait: "after an event on another stream (inferred)",
  inferred_hand_off: "after another thread's turn (inferred)",
  last_rank: "after the last rank's arrival",
  sync: "after the work that it waited for",
  back_pressure: "after room in the launch queue",
};

function causeText(model, item) {
  const cause = model.causeOf(item);
  if (!cause) return "";
  return `${item.row.band === "call" ? "released by" : "launched by"} ${model.labelOf(cause).name}`;
}

// Its name, and then short facts.
export function describeItem(model, scene, item) {
  const { row, index } = item;
  const { start, end } = scene.timed(row);
  const label = model.labelOf(item);
  const length = end[index] - start[index];
  const when = `${duration(length)} at ${moment(start[index], Math.max(length / 10, 100))}`;
  const track = model.trackById.get(row === model.path ? label.track : row.track);
  const finding = model.process.findings[label.finding];
  if (row.events[index] > 1) {
    return [`${number(row.events[index])} merged events`, when, `among them ${label.name}`];
  }
  return [
    label.name,
    when,
    row === model.path && `critical path: ${model.categories[label.category].label}`,
    track && track.name,
    label.bytes > 0 && counted(label.bytes, "byte"),
    REASONS[label.edge],
    scene === model && causeText(model, item),
    finding && `waits at ${finding.where}`,
  ].filter(Boolean);
}

function joinedStretches(stretches) {
  const joined = [];
  for (const [from, to] of [...stretches].sort((a, b) => a[0] - b[0])) {
    const last = joined[joined.length - 1];
    if (last && from <= last[1]) last[1] = Math.max(last[1], to);
    else if (to > from) joined.push([from, to]);
  }
  return joined;
}

export function describeOmissions(timeline, show) {
  const stretches = joinedStretches(timeline.details).map(([from, to]) => {
    const step = (to - from) / 20;
    return button("button.link", () => show(from, to), `${moment(from, step, to)} to ${moment(to, step)}`);
  });
  return [
    timeline.merged > 0 && make("p.notice",
      `To keep this file small, ${number(timeline.merged)} of ${number(timeline.events)} events ` +
      "are merged with their neighbours in the timeline. All figures count every event, and " +
      "--from and --to give any part in full. Every event is shown in:", stretches),
    timeline.left_out > 0 && make("p.notice",
      `The timeline leaves out ${counted(timeline.left_out, "event")}: it has no more rows. ` +
      "All figures count them, and tracecp export writes them."),
  ];
}
