// A row holds items in order of time, one typed array for each field.

// The first index below `count` at which `holds` is true; it must stay true from there on.
export function firstWhere(count, holds) {
  let low = 0;
  while (low < count) {
    const middle = (low + count) >>> 1;
    if (holds(middle)) count = middle;
    else low = middle + 1;
  }
  return low;
}

// The first index from `low` on, and below `high`, whose value is greater.
export function firstAbove(values, value, low = 0, high = values.length) {
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (values[middle] > value) high = middle;
    else low = middle + 1;
  }
  return low;
}

// `busy[i]` is the time that the items before `i` take, so that any stretch sums at once.
export function busyBefore(count, busyOf) {
  const busy = new Float64Array(count + 1);
  for (let i = 0; i < count; i++) busy[i + 1] = busy[i] + busyOf(i);
  return busy;
}

// -1 if the row is empty.
export function nearestItem(row, time) {
  const next = firstAbove(row.end, time);
  if (next === row.count) return next - 1;
  return next > 0 && time - row.end[next - 1] < row.start[next] - time ? next - 1 : next;
}

export function indexesWhere(row, holds) {
  const found = [];
  for (let i = 0; i < row.count; i++) if (holds(i)) found.push(i);
  return Uint32Array.from(found);
}

// Those of some indexes whose items reach into the view, or none if they are more than `most`.
export function inView(row, indexes, view, most) {
  const first = firstWhere(indexes.length, (i) => row.end[indexes[i]] >= view.from);
  const last = firstWhere(indexes.length, (i) => row.start[indexes[i]] > view.to);
  return last - first > most ? [] : indexes.subarray(first, last);
}
