// Draws rows. The work goes by the width in pixels, and not by the number of items.
import { moment } from "./format.js";
import { firstAbove } from "./row.js";

const COLUMN = 2;
const PATH_COLUMN = 3;
const NARROWEST_NAMED = 30;
const SHADES = 6;
const LETTER_WIDTH = 6.2;
const TICK_SPACING = 130;

// A canvas that shows `view`, with one unit to a CSS pixel.
export class Surface {
  constructor(canvas, view) {
    const ratio = window.devicePixelRatio;
    const style = getComputedStyle(canvas);
    const colours = new Map();
    this.view = view;
    this.width = canvas.clientWidth;
    this.height = canvas.clientHeight;
    this.scale = this.width / (view.to - view.from);
    this.colour = (name) => {
      if (!colours.has(name)) colours.set(name, style.getPropertyValue(`--${name}`).trim());
      return colours.get(name);
    };
    const [width, height] = [Math.round(this.width * ratio), Math.round(this.height * ratio)];
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    this.pen = canvas.getContext("2d");
    this.pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.pen.font = `11px ${style.fontFamily}`;
    this.pen.textBaseline = "middle";
    this.box("card", 0, 0, this.width, this.height);
  }

  // Far outside is brought near, since a canvas loses precision there.
  x(time) {
    return Math.min(Math.max((time - this.view.from) * this.scale, -1e4), this.width + 1e4);
  }

  time(x) {
    return this.view.from + x / this.scale;
  }

  box(colour, x, y, width, height, alpha = 1) {
    if (alpha !== 1) this.pen.globalAlpha = alpha;
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillRect(x, y, width, height);
    if (alpha !== 1) this.pen.globalAlpha = 1;
  }

  text(colour, words, x, y, room = Infinity) {
    const letters = Math.floor(room / LETTER_WIDTH);
    if (letters < 4) return;
    const shown = words.length > letters ? `${words.slice(0, letters - 1)}…` : words;
    this.pen.fillStyle = this.colour(colour);
    this.pen.fillText(shown, x, y, Math.min(room, 1e4));
  }
}

function paintItem(surface, row, i, y, height, look) {
  const left = Math.max(surface.x(row.start[i]), 0);
  const width = Math.min(surface.x(row.end[i]), surface.width) - left;
  const density = (row.busy[i + 1] - row.busy[i]) / (row.end[i] - row.start[i]);
  const gap = width > 4 && look.name ? 1 : 0;
  surface.box(look.fill(i), left, y, width - gap, height, 0.3 + 0.7 * Math.min(density, 1));
  if (look.name && width > NARROWEST_NAMED) {
    surface.text(look.ink, look.name(i), left + 4, y + height / 2 + 0.5, width - 8);
  }
}

// Narrow items share a column, which is the darker the more of it they cover.
export function paintRow(surface, row, y, height, look) {
  const { start, end, busy, count } = row;
  const column = COLUMN / surface.scale;
  let run = null;
  const endRun = () => {
    if (run) surface.box(run.fill, run.from, y, run.to - run.from, height, run.alpha);
    run = null;
  };

  for (let i = firstAbove(end, surface.view.from - 1); i < count && start[i] <= surface.view.to; ) {
    if (end[i] - start[i] >= column) {
      endRun();
      paintItem(surface, row, i++, y, height, look);
      continue;
    }
    const x = Math.floor(surface.x(start[i]) / COLUMN) * COLUMN;
    let next = firstAbove(start, surface.time(x + COLUMN), i + 1, count);
    if (next - 1 > i && end[next - 1] - start[next - 1] >= column) next--;
    const cover = Math.min((busy[next] - busy[i]) / column, 1);
    const alpha = 0.4 + (0.6 * Math.round(cover * SHADES)) / SHADES;
    const fill = look.fill(firstAbove(busy, (busy[i] + busy[next]) / 2, i + 1, next) - 1);
    if (run && (run.to !== x || run.fill !== fill || run.alpha !== alpha)) endRun();
    run = run || { from: x, fill, alpha };
    run.to = x + COLUMN;
    i = next;
  }
  endRun();
}

// Each column stacks the categories by their share of its time.
export function paintPathShares(surface, model, y, height) {
  let before = new Float64Array(model.categories.length);
  let after = before.slice();
  model.pathUntil(surface.view.from, before);
  for (let x = 0; x < surface.width; x += PATH_COLUMN) {
    let top = y;
    model.pathUntil(surface.time(x + PATH_COLUMN), after);
    for (let i = 0; i < after.length; i++) {
      const share = ((after[i] - before[i]) * surface.scale * height) / PATH_COLUMN;
      if (share > 0.2) surface.box(model.categories[i].name, x, top, PATH_COLUMN, share);
      top += share;
    }
    [before, after] = [after, before];
  }
}

// Among many short segments, the long ones still get their names.
export function paintLongItems(surface, row, y, height, look) {
  for (let x = 0, last = -1; x < surface.width; x += NARROWEST_NAMED) {
    const i = firstAbove(row.end, surface.time(x));
    if (i > last && (row.end[i] - row.start[i]) * surface.scale > NARROWEST_NAMED && row.events[i] === 1) {
      paintItem(surface, row, i, y, height, look);
    }
    last = i;
  }
}

export function lookOf(model, row) {
  const label = (i) => model.labels[row.label[i]];
  const plain = { async: "range", range: "range", function: "span", operator: "span" }[row.band];
  return {
    ink: plain ? "ink" : "on-fill",
    fill: (i) => plain || (label(i).finding >= 0 ? "wait" : model.categories[label(i).category].name),
    name: (i) => (row.events[i] > 1 ? `${row.events[i]} merged: ` : "") + label(i).name,
  };
}

export function paintRuler(surface, height) {
  const { from, to } = surface.view;
  const least = Math.max(TICK_SPACING / surface.scale, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 5, 10].find((factor) => factor * power >= least);
  for (let tick = Math.max(Math.ceil(from / step), 0); tick * step <= to; tick++) {
    const x = Math.round(surface.x(tick * step));
    surface.box("line", x, 4, 1, height - 4);
    surface.text("faint", moment(tick * step, step, to), x + 4, height / 2 + 1);
  }
}
