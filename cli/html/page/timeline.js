// The timeline's state: what is in view, what is selected, and which replay is beside it.
import { describeItem, describeOmissions } from "./describe.js";
import { byId, fill, make } from "./dom.js";
import { duration } from "./format.js";
import { paintPathShares, Surface } from "./paint.js";
import { Panel } from "./panel.js";
import { Replay } from "./replay.js";
import { firstWhere, nearestItem } from "./row.js";

const NARROWEST_NS = 200;

export class Timeline {
  // `onEntry` takes the key of the list's entry that the reader has come upon.
  constructor(model, onEntry) {
    this.model = model;
    this.onEntry = onEntry;
    this.finding = -1;
    this.panels = [];
    this.setPanels(null);
    this.select(null);
    this.showWhole();
    this.paint();
    this.offerScenarios();
    fill(byId("omissions"), describeOmissions(model.process.timeline, (...ends) => this.show(...ends)));
  }

  setPanels(replay) {
    const panelFor = (scene) => {
      const panel = new Panel(this.model, scene, (track) => this.fold(track));
      panel.element.onscroll = () => this.repaint();
      return panel;
    };
    const container = byId("panels");
    if (this.panels.length === 0) fill(container, (this.panels[0] = panelFor(this.model)).element);
    for (const panel of this.panels.splice(1)) panel.element.remove();
    if (replay) container.append((this.panels[1] = panelFor(replay)).element);
    container.classList.toggle("comparing", Boolean(replay));
    this.replay = replay;
    this.repaint();
  }

  fold(track) {
    track.open = !track.open;
    for (const panel of this.panels) panel.layOut();
    this.repaint();
  }

  show(from, to) {
    const whole = Math.max(this.model.window, NARROWEST_NS);
    const length = Math.min(Math.max(to - from, NARROWEST_NS), whole);
    const left = Math.min(Math.max((from + to - length) / 2, 0), whole - length);
    this.view = { from: left, to: left + length };
    this.repaint();
  }

  showWhole() {
    this.show(0, this.model.window);
  }

  get length() {
    return this.view.to - this.view.from;
  }

  // `fixed` is the fraction of the width that stays in place; by default, the selection does.
  zoom(factor, fixed = this.placeOfSelection()) {
    const length = Math.max(this.length / factor, NARROWEST_NS);
    const from = this.view.from + (this.length - length) * fixed;
    this.show(from, from + length);
  }

  placeOfSelection() {
    if (!this.selection) return 0.5;
    const { row, index } = this.selection;
    const place = ((row.start[index] + row.end[index]) / 2 - this.view.from) / this.length;
    return place > 0 && place < 1 ? place : 0.5;
  }

  pan(fraction) {
    this.show(this.view.from + this.length * fraction, this.view.to + this.length * fraction);
  }

  centre(time) {
    this.show(time - this.length / 2, time + this.length / 2);
  }

  fitSelection() {
    if (!this.selection) return;
    const { row, index } = this.selection;
    const margin = (row.end[index] - row.start[index]) / 4;
    this.show(row.start[index] - margin, row.end[index] + margin);
  }

  select(item, scene = this.model) {
    this.selection = item;
    this.repaint();
    if (!item) {
      fill(byId("selection"), make("span.faint", "Click an event to see what it is and what it waited for."));
      return;
    }
    const { full, finding, hostSite } = this.model.labelOf(item);
    const [name, ...facts] = describeItem(this.model, scene, item);
    fill(byId("selection"), make("b", name), make("span.faint", ` · ${facts.join(" · ")}`),
      full && make("code", full));
    if (finding !== this.finding && this.model.process.findings[finding]) this.choose(finding);
    else if (hostSite >= 0) this.onEntry(`host ${hostSite}`);
  }

  // Selects an item, and brings it into sight.
  visit(item) {
    const { row, index } = item;
    if (row.end[index] < this.view.from || row.start[index] > this.view.to) {
      this.centre((row.start[index] + row.end[index]) / 2);
    }
    this.select(item);
    for (const panel of this.panels) panel.reveal(row);
  }

  // Moves the selection along its row, or to the nearest item of a row above or below.
  step(along, down) {
    const rows = this.panels[0].rows.filter((row) => row.count > 0);
    const from = this.selection;
    const row = rows[from ? Math.max(rows.indexOf(from.row), 0) + down : 0];
    if (!row) return;
    const time = this.view.from + this.length * this.placeOfSelection();
    const index = from && row === from.row ? from.index + along : nearestItem(row, time);
    if (index >= 0 && index < row.count) this.visit({ row, index });
  }

  // To the chosen finding's next call (1) or its previous one (-1).
  stepOccurrence(direction) {
    const from = this.selection;
    const time = from ? from.row.start[from.index] : this.view.from;
    const candidates = (this.finding < 0 ? [] : this.model.callsOf(this.finding))
      .map(([row, indexes]) => {
        const after = firstWhere(indexes.length, (i) => row.start[indexes[i]] >= time + (direction > 0));
        return { row, index: indexes[direction > 0 ? after : after - 1] };
      })
      .filter(({ index }) => index !== undefined)
      .sort((a, b) => direction * (a.row.start[a.index] - b.row.start[b.index]));
    if (candidates.length) this.visit(candidates[0]);
  }

  choose(finding) {
    this.finding = finding;
    this.onEntry(`wait ${finding}`);
    this.offerScenarios();
  }

  // Shows the wait with enough on both sides to see what the device does meanwhile.
  goToWorst(index) {
    const { process } = this.model;
    const { worst_start_ns: from, worst_end_ns: to } = process.findings[index];
    const worst = this.model.worstOf(index);
    const step = Math.min(process.step_ns || 0, 6 * (to - from));
    const margin = Math.max(1.5 * (to - from), 1.5 * step, 20000);
    this.choose(index);
    this.show(from - margin, to + margin);
    if (worst) this.visit(worst);
  }

  showAround(from, to) {
    this.choose(-1);
    this.show(from - (to - from) / 2, to + (to - from) / 2);
  }

  goToLongest(band, test) {
    const item = this.model.longestOf(band, test);
    if (!item) return;
    const [from, to] = [item.row.start[item.index], item.row.end[item.index]];
    const margin = Math.max((to - from) / 2, Math.min(this.model.process.step_ns || 0, 20 * (to - from)) / 2);
    this.showAround(from - margin, to + margin);
    this.visit(item);
    const { track } = this.model.labelOf(item);
    if (this.model.trackById.has(track)) this.panels[0].reveal(this.model.trackById.get(track).main);
  }

  goToSteadyStep() {
    const { from_ns: from, to_ns: to, mean_ns: step } = this.model.process.steady;
    this.showAround((from + to - step) / 2, (from + to + step) / 2);
  }

  offerScenarios() {
    const { process } = this.model;
    const chosen = process.findings[this.finding];
    const all = process.findings.length + (process.findings_left_out || 0);
    const offers = [];
    const offer = (first, count, words) => {
      const scenario = process.timeline.replays.find((s) => s.first === first && s.count === count);
      if (scenario && !offers.some((other) => other.scenario === scenario)) {
        const saved = duration(process.window_ns - scenario.window_ns);
        offers.push({ scenario, words: `${words} fixed: up to ${saved} less` });
      }
    };
    if (chosen && chosen.fix.count > 1) offer(chosen.fix.first, chosen.fix.count, `its group of ${chosen.fix.count}`);
    if (chosen) offer(this.finding, 1, chosen.fix.count > 1 ? "this finding alone" : "this finding");
    offer(0, all, "all findings");
    this.scenarios = offers.map(({ scenario }) => scenario);
    fill(byId("scenario"), offers.map(({ words }) => make("option", words)));
    byId("what-if").hidden = offers.length === 0;
    this.updateReplay();
  }

  async updateReplay() {
    const scenario = byId("replay").checked ? this.scenarios[byId("scenario").selectedIndex] : undefined;
    if (scenario === this.scenario) return;
    this.scenario = scenario;
    const replay = scenario && (await Replay.load(this.model, scenario));
    if (scenario !== this.scenario || this.isClosed) return;
    this.setPanels(replay);
    if (!replay) return;
    this.paint(); // which sizes the new panel
    byId("selection").scrollIntoView({ block: "nearest" });
    for (const panel of this.selection ? this.panels : []) panel.reveal(this.selection.row);
  }

  // The replay runs ahead, so it is shown from where the same call is at the left edge.
  replayView() {
    const [waiting] = this.finding < 0 ? [] : this.model.callsOf(this.finding);
    const calls = waiting ? waiting[0] : this.model.rows.find((row) => row.band === "call");
    const from = this.replay.follow(calls, this.view.from);
    return { from, to: from + this.length };
  }

  paintOverview() {
    const whole = { from: 0, to: Math.max(this.model.window, NARROWEST_NS) };
    const canvas = byId("overview").lastElementChild;
    const surface = new Surface(canvas, whole);
    const look = `${canvas.width} ${surface.colour("card")}`;
    if (!canvas.width) return;
    const left = Math.min(surface.x(this.view.from), surface.width - 4);
    const right = Math.max(surface.x(this.view.to), left + 3);
    if (look === this.overviewLook) {
      surface.pen.drawImage(this.overviewCopy, 0, 0, surface.width, surface.height);
    } else {
      paintPathShares(surface, this.model, 3, surface.height - 6);
      this.overviewLook = look;
      this.overviewCopy = Object.assign(make("canvas"), { width: canvas.width, height: canvas.height });
      this.overviewCopy.getContext("2d").drawImage(canvas, 0, 0);
    }
    surface.box("card", 0, 0, left, surface.height, 0.35);
    surface.box("card", right, 0, surface.width, surface.height, 0.35);
    surface.pen.strokeStyle = surface.colour("accent");
    surface.pen.lineWidth = 1.5;
    surface.pen.strokeRect(left + 1, 1.5, right - left - 2, surface.height - 3);
  }

  paint() {
    this.frame = 0;
    if (this.isClosed) return;
    this.paintOverview();
    for (const panel of this.panels) {
      panel.paint(panel.isReplay ? this.replayView() : this.view, this.selection, this.finding);
    }
  }

  repaint() {
    this.frame = this.frame || requestAnimationFrame(() => this.paint());
  }

  close() {
    this.isClosed = true;
  }
}
