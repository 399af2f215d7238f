// Numbers and names for people to read.

const UNITS = [[1e9, "s"], [1e6, "ms"], [1e3, "µs"], [1, "ns"]];

function unitFor(ns) {
  return UNITS.find(([size]) => Math.abs(ns) >= size * 0.9995) || UNITS[3];
}

export function duration(ns) {
  if (ns === null) return "–";
  if (ns === 0) return "0";
  const [size, unit] = unitFor(ns);
  const value = Math.abs(ns / size);
  const decimals = size === 1 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
  return `${(ns / size).toFixed(decimals)}\u00a0${unit}`;
}

// A moment, exact to `step`, in the unit that suits `scale`.
export function moment(ns, step, scale = ns) {
  const [size, unit] = unitFor(scale);
  const decimals = Math.ceil(Math.log10(size / Math.max(step, 1)) - 1e-9);
  return `${(ns / size).toFixed(Math.max(decimals, 0))} ${unit}`;
}

export function percent(part, whole) {
  const share = whole > 0 ? (100 * part) / whole : 0;
  return `${share.toFixed(share !== 0 && Math.abs(share) < 9.95 ? 1 : 0)}%`;
}

export function number(value) {
  return value.toLocaleString("en-US");
}

export function counted(count, one, many = `${one}s`) {
  return `${number(count)} ${count === 1 ? one : many}`;
}

export function times(count) {
  return count === 1 ? "once" : `${number(count)} times`;
}

export function isRange(gain, low) {
  return low !== null && gain - low > gain / 50;
}

function gainText(gain, low) {
  return `${isRange(gain, low) ? duration(low) : "up"} to ${duration(gain)}`;
}

export function gainShare(gain, low, whole) {
  return `${isRange(gain, low) ? `${percent(low, whole)} to ` : ""}${percent(gain, whole)}`;
}

// The amount and the share, from the gains of a fix or of a site: in a steady step, if it pays there.
export function gainFigures({ steady, net_ns: net }, gains) {
  const { gain_ns: run, gain_low_ns: low = null, step_gain_ns: step, step_gain_low_ns: stepLow = null } = gains;
  return steady && step > 0
    ? [`${gainText(step, stepLow)} a step`, `${gainShare(step, stepLow, steady.mean_ns)} of a step`]
    : [gainText(run, low), `${gainShare(run, low, net)} of the run`];
}

// Control codes, and marks that reorder the text around them, are shown and not obeyed.
export function visible(text) {
  // eslint-disable-next-line no-control-regex
  return text.replace(/[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g, (mark) => {
    const code = mark.charCodeAt(0);
    return (code < 256 ? "\\x" : "\\u") + code.toString(16).padStart(2, "0");
  });
}
