// Source lines with their time on the path, the lines that launch, and a step's phases.
import { byId, fill, make, titled } from "./dom.js";
import { counted, duration, number, percent } from "./format.js";
import { countColumn, Table, textColumn, timeColumn } from "./table.js";

const SHARES = ["host", "api", "kernel"];

function barOf(line, longest) {
  return make("div.share", line.shares.map((ns, i) => {
    const part = make("span");
    Object.assign(part.style, { width: `${(100 * ns) / longest}%`, background: `var(--${SHARES[i]})` });
    return part;
  }));
}

export function showLines({ lines, labels, total }, { measure, count }) {
  const rows = lines.map(([label, inner, ...times]) => {
    const shares = times.map((time) => time[measure] / count);
    const [host, calls, device] = shares;
    const { name } = labels[label];
    const { name: inside, source = "" } = labels[inner];
    return { name, inside: inner === label ? "" : inside, source,
      shares, host, calls, device, ns: host + calls + device };
  }).filter(({ ns }) => ns > 0);
  const longest = Math.max(...rows.map(({ ns }) => ns));
  const columns = [
    textColumn("Line", "name"),
    rows.some(({ inside }) => inside) && textColumn("In a package", "inside"),
    rows.some(({ source }) => source) && {
      title: "Source",
      key: (row) => row.source.trim(),
      cell: (row) => titled(make("code", row.source.trim()), row.source.trim()),
      isWide: true,
    },
    timeColumn("Host code", "host"),
    timeColumn("CUDA calls", "calls"),
    timeColumn("GPU", "device"),
    {
      title: count > 1 ? "On the path, a step" : "On the path",
      isNumber: true,
      key: (row) => row.ns,
      cell: (row) => [barOf(row, longest), `${duration(row.ns)} (${percent(row.ns * count, total[measure])})`],
    },
  ].filter(Boolean);
  byId("lines-section").hidden = rows.length === 0;
  new Table(byId("lines"), columns, columns.length - 1).show(rows);
}

export function showLaunches({ launch_sites: sites = [], launch_sites_left_out: more, phases }) {
  const rows = sites.map((site, order) =>
    ({ ...site, order, kernel: site.kernels.map(({ name }) => name).join(", ") }));
  byId("launches-section").hidden = rows.length === 0;
  new Table(byId("launches"), [
    { ...textColumn("Line", "where"), key: (row) => row.order },
    { ...textColumn("Kernels", "kernel"), isWide: true },
    countColumn("Launches", "launches"),
    timeColumn("Host", "host_ns"),
    timeColumn("GPU", "device_ns"),
    timeColumn("GPU on path", "device_on_path_ns"),
  ], 0).show(rows);
  const parts = Object.entries(phases || {})
    .map(([name, phase]) => ({ name, ...phase, ns: phase.host_on_path_ns + phase.device_on_path_ns }))
    .filter((phase) => phase.ns > 0 || phase.launches > 0);
  fill(byId("phases"),
    parts.length > 0 && make("span.faint", "A steady step's path by phase"),
    [...parts.filter(({ name }) => name !== "other"), ...parts.filter(({ name }) => name === "other")].map((phase) =>
      make("span", make("b", phase.name), ` ${duration(phase.ns)}, ${counted(phase.launches, "launch", "launches")}`)),
    more > 0 && make("span.faint", `The JSON report has ${number(more)} more lines.`));
}
