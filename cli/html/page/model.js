// The measured timeline, as timeline.c writes it.
import { busyBefore, firstAbove, firstWhere, indexesWhere } from "./row.js";
import { unpack } from "./unpack.js";

const BANDS = ["path", "async", "range", "function", "operator", "host", "call", "inner", "device"];
const SEGMENTS_PER_SUM = 32;

function readLabels(reader) {
  return Array.from({ length: reader.unsigned() }, () => ({
    name: reader.text(),
    full: reader.text(),
    edge: reader.text(),
    bytes: reader.unsigned(),
    category: reader.unsigned(),
    finding: reader.index(),
    hostSite: reader.index(),
    track: reader.index(),
  }));
}

function readRow(reader, head, firstItem) {
  const { count } = head;
  const start = new Float64Array(count);
  const end = new Float64Array(count);
  const label = new Uint32Array(count);
  const events = new Uint32Array(count);
  const link = new Int32Array(count);

  for (let i = 0, time = 0; i < count; i++) {
    start[i] = time += reader.signed();
    end[i] = time += reader.signed();
  }
  for (let i = 0; i < count; i++) label[i] = reader.unsigned();
  const busy = busyBefore(count, (i) =>
    (events[i] = reader.unsigned()) > 1 ? reader.signed() : end[i] - start[i]);
  for (let i = 0, last = 0; i < count; i++) {
    link[i] = reader.unsigned() ? (last += reader.signed()) : -1;
  }
  const linked = indexesWhere(head, (i) => link[i] >= 0);
  return { ...head, firstItem, start, end, label, events, busy, link, linked };
}

export class Model {
  static async load(process, categories) {
    const { labels, items } = process.timeline;
    return new Model(process, categories, readLabels(await unpack(labels)), await unpack(items));
  }

  constructor(process, categories, labels, reader) {
    let items = 0;
    this.process = process;
    this.categories = categories;
    this.labels = labels;
    this.window = process.window_ns;
    this.rows = process.timeline.rows.map((head) =>
      readRow(reader, head, (items += head.count) - head.count));
    this.path = this.rows[0];
    this.gatherTracks();
    this.followPath();
    this.sumPath();
    this.orderTracks();
    this.occurrences = new Map();
  }

  // A replay has the same two members, so that either can be drawn.
  timed(row) {
    return row;
  }

  gatherTracks() {
    this.trackById = new Map();
    for (const row of this.rows.slice(1)) {
      if (!this.trackById.has(row.track)) {
        const name = this.process.isOfSeveral ? `${row.process_name} ${row.name}` : row.name;
        this.trackById.set(row.track, { id: row.track, name, process: row.process, rows: [], open: false });
      }
      this.trackById.get(row.track).rows.push(row);
    }
    for (const track of this.trackById.values()) {
      track.rows.sort((a, b) => BANDS.indexOf(a.band) - BANDS.indexOf(b.band) || a.depth - b.depth);
      track.main = track.rows.find((row) => row.band === "call" || row.band === "device");
    }
  }

  // A visit is a stretch for which the path stays on one track.
  followPath() {
    const { path } = this;
    const visits = (this.visits = { start: [], end: [], track: [] });
    const stays = new Map();
    for (let i = 0; i < path.count; i++) {
      const { track } = this.labels[path.label[i]];
      if (track !== visits.track[visits.track.length - 1]) {
        visits.start.push(path.start[i]);
        visits.track.push(track);
      }
      visits.end[visits.track.length - 1] = path.end[i];
    }
    visits.track.forEach((track, i) => {
      if (!stays.has(track)) stays.set(track, []);
      stays.get(track).push(i);
    });
    for (const track of this.trackById.values()) {
      const own = stays.get(track.id) || [];
      const start = Float64Array.from(own, (i) => visits.start[i]);
      const end = Float64Array.from(own, (i) => visits.end[i]);
      const busy = busyBefore(own.length, (i) => end[i] - start[i]);
      track.onPath = { count: own.length, start, end, busy };
    }
  }

  sumPath() {
    const { path } = this;
    const sum = new Float64Array(this.categories.length);
    this.pathSums = [];
    for (let i = 0; i <= path.count; i++) {
      if (i % SEGMENTS_PER_SUM === 0) this.pathSums.push(sum.slice());
      if (i < path.count) sum[this.labels[path.label[i]].category] += path.end[i] - path.start[i];
    }
  }

  // Fills `sum` with the path's time in each category, from the start until `time`.
  pathUntil(time, sum) {
    const { path } = this;
    const last = firstAbove(path.end, time);
    const block = Math.floor(last / SEGMENTS_PER_SUM);
    sum.set(this.pathSums[block]);
    for (let i = block * SEGMENTS_PER_SUM; i <= last && i < path.count; i++) {
      const length = Math.min(path.end[i], time) - path.start[i];
      sum[this.labels[path.label[i]].category] += Math.max(length, 0);
    }
  }

  // Threads that give the device work, then streams, then bystanders.
  orderTracks() {
    const submitters = new Set();
    for (const row of this.rows.filter(({ band }) => band === "device")) {
      for (const i of row.linked) submitters.add(this.rowOfItem(row.link[i]).track);
    }
    const group = (track) => {
      if (track.rows[0].band === "device") return track.onPath.count ? 1 : 2;
      return track.onPath.count || submitters.has(track.id) ? 0 : 3;
    };
    const held = new Map();
    for (const { process, onPath } of this.trackById.values()) {
      held.set(process, (held.get(process) || 0) + onPath.busy.at(-1));
    }
    // A job has too many bystanders to show. The ranks that hold its path come first.
    this.tracks = [...this.trackById.values()].filter((track) => !this.process.isJob || group(track) < 3).sort((a, b) =>
      held.get(b.process) - held.get(a.process) || a.process - b.process || group(a) - group(b) ||
      a.name.localeCompare(b.name, "en", { numeric: true }));
  }

  rowOfItem(item) {
    return this.rows[firstWhere(this.rows.length, (i) => this.rows[i].firstItem > item) - 1];
  }

  // The call that launched an operation, or the operation that released a call.
  causeOf({ row, index }) {
    if (row.link[index] < 0) return null;
    const home = this.rowOfItem(row.link[index]);
    return { row: home, index: row.link[index] - home.firstItem };
  }

  labelOf({ row, index }) {
    return this.labels[row.label[index]];
  }

  // A finding's calls, as a list of indexes for each row that has some.
  callsOf(finding) {
    if (!this.occurrences.has(finding)) {
      const found = this.rows
        .filter((row) => row.band === "call")
        .map((row) => [row, indexesWhere(row, (i) => this.labels[row.label[i]].finding === finding)]);
      this.occurrences.set(finding, found.filter(([, indexes]) => indexes.length));
    }
    return this.occurrences.get(finding);
  }

  // Of a band's items whose label passes the test. A steady step's goes before any other.
  longestOf(band, test) {
    const { from_ns: from = 0, to_ns: to = Infinity } = this.process.steady || {};
    const passes = this.labels.map(test);
    let best = null;
    let longest = -Infinity;
    for (const row of this.rows.filter((each) => each.band === band)) {
      for (const index of indexesWhere(row, (i) => passes[row.label[i]])) {
        const isTypical = row.start[index] >= from && row.end[index] <= to && row.events[index] === 1;
        const length = row.end[index] - row.start[index] - (isTypical ? 0 : this.window);
        if (length > longest) [best, longest] = [{ row, index }, length];
      }
    }
    return best;
  }

  // The longest of the calls that make up a finding's worst occurrence.
  worstOf(finding) {
    const { worst_start_ns: from, worst_end_ns: to } = this.process.findings[finding];
    let worst = null;
    let longest = -1;
    for (const [row, indexes] of this.callsOf(finding)) {
      for (const index of indexes) {
        const overlap = Math.min(row.end[index], to) - Math.max(row.start[index], from);
        if (overlap > longest) [worst, longest] = [{ row, index }, overlap];
      }
    }
    return worst;
  }
}
