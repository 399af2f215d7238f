// The timeline with some findings fixed. Calls and operations have replayed times of their own,
// and spans follow the calls of their thread. A thread that takes no part is cut off at the end.
import { busyBefore, firstAbove } from "./row.js";
import { unpack } from "./unpack.js";

function retimed(row, start, end) {
  const busy = busyBefore(row.count, (i) =>
    row.events[i] > 1 ? row.busy[i + 1] - row.busy[i] : end[i] - start[i]);
  return { ...row, start, end, busy };
}

function between(time, from, to, newFrom, newTo) {
  return to > from ? newFrom + ((time - from) / (to - from)) * (newTo - newFrom) : newFrom;
}

export class Replay {
  static async load(model, scenario) {
    return new Replay(model, scenario, await unpack(scenario.shifts));
  }

  constructor(model, scenario, reader) {
    this.model = model;
    this.window = scenario.window_ns;
    this.rows = new Map();
    for (const row of model.rows.filter(({ band }) => band === "call" || band === "device")) {
      const start = new Float64Array(row.count);
      const end = new Float64Array(row.count);
      for (let i = 0, shift = 0; i < row.count; i++) {
        start[i] = Math.min(row.start[i] + (shift += reader.signed()), this.window);
        end[i] = Math.min(row.end[i] + (shift += reader.signed()), this.window);
      }
      this.rows.set(row, retimed(row, start, end));
    }
  }

  // Where a measured moment falls in the replay, going by one row of calls.
  follow(calls, time) {
    if (!calls) return time;
    const moved = this.rows.get(calls);
    const i = firstAbove(calls.start, time) - 1;
    if (i < 0) return between(time, 0, calls.start[0], 0, moved.start[0]);
    if (time <= calls.end[i]) {
      return between(time, calls.start[i], calls.end[i], moved.start[i], moved.end[i]);
    }
    if (i === calls.count - 1) return time - calls.end[i] + moved.end[i];
    return between(time, calls.end[i], calls.start[i + 1], moved.end[i], moved.start[i + 1]);
  }

  timed(row) {
    if (!this.rows.has(row)) {
      const { main } = this.model.trackById.get(row.track);
      const move = (time) => Math.min(this.follow(main, time), this.window);
      this.rows.set(row, retimed(row, row.start.map(move), row.end.map(move)));
    }
    return this.rows.get(row);
  }
}
