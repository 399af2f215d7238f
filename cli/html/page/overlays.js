// What is drawn across the rows: the critical path, arrows, the selection and a replay's end.
import { duration } from "./format.js";
import { paintRow } from "./paint.js";
import { firstAbove, inView } from "./row.js";

export const ROW_HEIGHT = 18;
const PIXELS_PER_TURN = 6;
const PIXELS_PER_SYNC = 18;
const PIXELS_PER_LAUNCH = 30;
const NARROWEST_LAUNCHED = 6;

// `top` gives a row's place on the surface, or NaN where it is folded away.
export function paintPath(surface, model, top) {
  const { visits } = model;
  const level = (track) => (track ? top(track.main) + ROW_HEIGHT + 1 : NaN);
  for (const track of model.tracks) {
    const y = level(track);
    if (y > 0 && y < surface.height) paintRow(surface, track.onPath, y, 3, { fill: () => "ink" });
  }
  const first = Math.max(firstAbove(visits.start, surface.view.from), 1);
  const last = firstAbove(visits.start, surface.view.to);
  if (last - first > surface.width / PIXELS_PER_TURN) return;
  // A visit too short to see is passed over.
  for (let i = first, shown = first - 1; i < last; i++) {
    if ((visits.end[i] - visits.start[i]) * surface.scale < 2) continue;
    const from = level(model.trackById.get(visits.track[shown]));
    const to = level(model.trackById.get(visits.track[i]));
    const x = Math.round(surface.x(visits.start[i]));
    surface.box("ink", x, Math.min(from, to), 1, Math.abs(to - from) + 3, 0.7);
    shown = i;
  }
}

function paintArrow(surface, colour, [x0, y0], [x1, y1], bow) {
  const { pen } = surface;
  const [bendX, bendY] = [(x0 + x1) / 2 + bow, (y0 + y1) / 2];
  const angle = Math.atan2(y1 - bendY, x1 - bendX);
  pen.strokeStyle = pen.fillStyle = surface.colour(colour);
  pen.lineWidth = bow ? 1.4 : 0.7;
  pen.beginPath();
  pen.moveTo(x0, y0);
  pen.quadraticCurveTo(bendX, bendY, x1, y1);
  pen.stroke();
  pen.beginPath();
  pen.moveTo(x1, y1);
  for (const side of [-0.42, 0.42]) {
    pen.lineTo(x1 - 7 * Math.cos(angle + side), y1 - 7 * Math.sin(angle + side));
  }
  pen.fill();
}

// From the item's cause to it: end to end for a wait, and start to start for a launch.
function paintLink(surface, model, scene, top, item, colour) {
  const cause = model.causeOf(item);
  if (!cause) return;
  const isWait = item.row.band === "call";
  const point = ({ row, index }) => [
    surface.x(scene.timed(row)[isWait ? "end" : "start"][index]),
    top(row) + (isWait ? ROW_HEIGHT / 2 : row.band === "call" ? ROW_HEIGHT : 0),
  ];
  const [from, to] = [point(cause), point(item)];
  // In a replay, a fixed call has returned long before the operation ends.
  if (isWait && scene !== model && from[0] > to[0] + 1) return;
  if (isWait || from[0] > -surface.width / 4 || colour === "accent") {
    paintArrow(surface, colour, from, to, isWait ? 18 : 0);
  }
}

// Arrows that would crowd are left to the selection, and to a closer look.
export function paintLinks(surface, model, scene, top, rows) {
  const launches = [];
  for (const row of rows.filter(({ linked }) => linked.length)) {
    const timed = scene.timed(row);
    let lastX = -Infinity;
    for (const index of inView(timed, row.linked, surface.view, surface.width / 4)) {
      const x = surface.x(timed.end[index]);
      if (row.band === "device") {
        launches.push({ row, index, width: x - surface.x(timed.start[index]) });
      } else if (x - lastX >= PIXELS_PER_SYNC && x - surface.x(timed.start[index]) >= 2) {
        paintLink(surface, model, scene, top, { row, index }, "sync");
        lastX = x;
      }
    }
  }
  if (launches.length > surface.width / PIXELS_PER_LAUNCH) return;
  for (const launch of launches.filter(({ width }) => width >= NARROWEST_LAUNCHED)) {
    paintLink(surface, model, scene, top, launch, "faint");
  }
}

// The chosen finding's calls stay in sight however short they are.
export function paintOccurrences(surface, model, scene, top, finding) {
  for (const [row, indexes] of finding < 0 ? [] : model.callsOf(finding)) {
    const timed = scene.timed(row);
    for (const i of inView(timed, indexes, surface.view, surface.width / 4)) {
      const left = surface.x(timed.start[i]);
      surface.box("sync", left, top(row), Math.max(surface.x(timed.end[i]) - left - 1, 2), 2);
    }
  }
}

export function paintSelection(surface, model, scene, top, item) {
  const { start, end } = scene.timed(item.row);
  const left = surface.x(start[item.index]);
  const width = Math.max(surface.x(end[item.index]) - left, 2);
  paintLink(surface, model, scene, top, item, item.row.band === "call" ? "sync" : "accent");
  surface.pen.strokeStyle = surface.colour("accent");
  surface.pen.lineWidth = 2;
  surface.pen.strokeRect(left - 0.5, top(item.row) - 1, width, ROW_HEIGHT + 2);
}

export function paintSaving(surface, model, replay, y) {
  const left = Math.max(surface.x(replay.window), 0);
  const width = Math.min(surface.x(model.window), surface.width) - left;
  if (width <= 0) return;
  surface.box("good", left, y, width, surface.height, 0.12);
  surface.box("good", surface.x(replay.window), y, 1.5, surface.height);
  surface.text("good", `${duration(model.window - replay.window)} saved`, left + 8, y + 14, width - 10);
}

export function paintMissingRecords(surface, until, y) {
  const left = Math.max(surface.x(until), 0);
  surface.box("warn", left, y, surface.width, surface.height, 0.1);
  surface.text("warn", "GPU records may be missing from here", left + 8, surface.height - 10);
}
