// One scrolling picture of the tracks: the measured run, or a replay.
import { button, fill, make, titled } from "./dom.js";
import { counted, duration } from "./format.js";
import { paintLinks, paintMissingRecords, paintOccurrences, paintPath } from "./overlays.js";
import { paintSaving, paintSelection, ROW_HEIGHT } from "./overlays.js";
import { lookOf, paintLongItems, paintPathShares, paintRow, paintRuler, Surface } from "./paint.js";
import { firstAbove, nearestItem } from "./row.js";

const RULER_HEIGHT = 22;
const ROW_STEP = ROW_HEIGHT + 1;
const TRACK_PADDING = 7;
const PIXELS_PER_SEGMENT = 3;
const HIT_PIXELS = 4;
const DEPTHS_WHEN_FOLDED = { async: 1, range: 2, function: 0, operator: 1, host: 1, call: 9, inner: 0, device: 2 };

function foldedRows(track, isJob) {
  const rows = track.rows.filter((row) => row.depth < DEPTHS_WHEN_FOLDED[row.band] && !(isJob && row.band === "range"));
  return rows.length ? rows : track.rows.slice(0, 1);
}

export class Panel {
  constructor(model, scene, onFold) {
    this.model = model;
    this.scene = scene;
    this.onFold = onFold;
    this.isReplay = scene !== model;
    this.headHeight = RULER_HEIGHT + (this.isReplay ? 0 : ROW_HEIGHT + 8);
    this.names = make("div.names");
    this.canvas = make("canvas");
    this.element = make("div.panel", this.names, this.canvas);
    this.layOut();
  }

  nameTrack(track, folded, height) {
    const name = make("span", track.name);
    const hint = track.open ? "show fewer" : `show ${counted(folded, "more row")}`;
    const element = folded
      ? button("button", () => this.onFold(track), name, make("span.faint", hint))
      : make("div", name);
    if (folded) element.setAttribute("aria-expanded", track.open);
    element.style.height = `${height}px`;
    return titled(element, track.name);
  }

  layOut() {
    const focused = [...this.names.children].indexOf(document.activeElement);
    const title = `${this.isReplay ? "Replayed" : "Measured"}: ${duration(this.scene.window)}`;
    const head = this.isReplay
      ? make("div", make("b.good", title))
      : make("div", make("b", title), make("span", "Critical path"));
    head.style.height = `${this.headHeight}px`;
    this.tops = new Map();
    this.borders = [];
    this.height = this.headHeight;
    fill(this.names, head, this.model.tracks.map((track) => {
      const few = foldedRows(track, this.model.process.isJob);
      const rows = track.open ? track.rows : few;
      const folded = track.rows.length - few.length;
      const height = Math.max(rows.length * ROW_STEP + 2 * TRACK_PADDING, folded ? 42 : 0);
      rows.forEach((row, i) => {
        const belowPath = rows.indexOf(track.main) < i ? 4 : 0;
        this.tops.set(row, this.height + TRACK_PADDING - 1 + i * ROW_STEP + belowPath);
      });
      this.borders.push(this.height);
      this.height += height;
      return this.nameTrack(track, folded, height);
    }));
    if (focused >= 0) this.names.children[focused].focus({ preventScroll: true });
  }

  // From top to bottom.
  get rows() {
    return [...(this.isReplay ? [] : [this.model.path]), ...this.tops.keys()];
  }

  top(row) {
    if (row === this.model.path) return RULER_HEIGHT + 2;
    return this.tops.get(row) - this.element.scrollTop;
  }

  reveal(row) {
    if (!this.tops.has(row)) return;
    const lowest = this.element.clientHeight - ROW_HEIGHT - TRACK_PADDING;
    const y = this.top(row);
    this.element.scrollTop += y - Math.max(Math.min(y, lowest), this.headHeight + TRACK_PADDING);
  }

  itemAt(x, y) {
    const rows = y < this.headHeight ? this.rows.filter(({ band }) => band === "path") : this.rows;
    const row = rows.find((each) => y >= this.top(each) && y < this.top(each) + ROW_STEP);
    if (!row || !row.count || !this.surface) return null;
    const timed = this.scene.timed(row);
    const time = this.surface.time(x);
    const index = nearestItem(timed, time);
    const distance = Math.max(timed.start[index] - time, time - timed.end[index]);
    return distance * this.surface.scale <= HIT_PIXELS ? { row, index } : null;
  }

  paintHead(surface) {
    const { model } = this;
    const { path } = model;
    surface.box("card", 0, 0, surface.width, this.headHeight);
    paintRuler(surface, RULER_HEIGHT);
    if (this.isReplay) return;
    const segments = firstAbove(path.start, surface.view.to) - firstAbove(path.end, surface.view.from);
    if (segments > surface.width / PIXELS_PER_SEGMENT) {
      paintPathShares(surface, model, this.top(path), ROW_HEIGHT);
      paintLongItems(surface, path, this.top(path), ROW_HEIGHT, lookOf(model, path));
    } else {
      paintRow(surface, path, this.top(path), ROW_HEIGHT, lookOf(model, path));
    }
  }

  paint(view, selection, finding) {
    const { model, scene } = this;
    const room = parseFloat(getComputedStyle(this.element).maxHeight) - this.element.clientTop;
    this.canvas.style.height = `${Math.floor(Math.min(this.height, room))}px`;
    const surface = (this.surface = new Surface(this.canvas, view));
    const top = (row) => this.top(row);
    const rows = [...this.tops.keys()];
    if (!surface.width) return;

    for (const y of this.borders) surface.box("line", 0, y - this.element.scrollTop, surface.width, 1);
    for (const row of rows.filter((each) => top(each) > 0 && top(each) < surface.height)) {
      paintRow(surface, scene.timed(row), top(row), ROW_HEIGHT, lookOf(model, row));
    }
    if (this.isReplay) {
      paintSaving(surface, model, scene, this.headHeight);
    } else {
      const until = model.process.device_until_ns;
      if (until !== null) paintMissingRecords(surface, until, this.headHeight);
      paintPath(surface, model, top);
    }
    paintOccurrences(surface, model, scene, top, finding);
    paintLinks(surface, model, scene, top, rows);
    if (selection && this.tops.has(selection.row)) paintSelection(surface, model, scene, top, selection);
    this.paintHead(surface);
    if (selection && selection.row === model.path && !this.isReplay) {
      paintSelection(surface, model, scene, top, selection);
    }
  }
}
