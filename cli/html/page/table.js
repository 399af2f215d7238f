// Sortable tables, and that of the operations.
import { button, byId, fill, make, titled } from "./dom.js";
import { counted, duration, number } from "./format.js";

const ROWS_AT_FIRST = 100;

export function timeColumn(title, field) {
  return { title, isNumber: true, key: (row) => row[field], cell: (row) => duration(row[field]) };
}

export function countColumn(title, field) {
  return { title, isNumber: true, key: (row) => row[field], cell: (row) => number(row[field]) };
}

export function textColumn(title, field) {
  return { title, key: (row) => row[field], cell: (row) => titled(make("span", row[field]), row[field]) };
}

// Unknown values come last either way.
function compare(a, b, direction) {
  if (a === null || b === null) return (a === null) - (b === null);
  return direction * (typeof a === "string" ? a.localeCompare(b, "en", { numeric: true }) : a - b);
}

// A column has a title, and functions that give a row's sort key and its cell. A wide one takes the spare room.
export class Table {
  constructor(container, columns, sortedBy, isCurrent = () => false) {
    Object.assign(this, { container, columns, isCurrent, rows: [], most: Infinity });
    this.heads = columns.map((column, i) =>
      make(column.isNumber ? "th.number" : "th", button("button", () => this.sortBy(i), column.title)));
    this.body = make("tbody");
    fill(container, make("table", make("thead", make("tr", this.heads)), this.body));
    this.sortBy(sortedBy);
  }

  sortBy(index) {
    const natural = this.columns[index].isNumber ? -1 : 1;
    this.direction = index === this.sortedBy ? -this.direction : natural;
    this.sortedBy = index;
    for (const head of this.heads) head.removeAttribute("aria-sort");
    this.heads[index].setAttribute("aria-sort", this.direction > 0 ? "ascending" : "descending");
    this.container.scrollTop = 0;
    this.show(this.rows, this.most);
  }

  show(rows, most = Infinity) {
    const { key } = this.columns[this.sortedBy];
    const sorted = [...rows].sort((a, b) => compare(key(a), key(b), this.direction));
    Object.assign(this, { rows, most });
    this.shown = sorted.slice(0, most);
    fill(this.body, this.shown.map((row) => make("tr", this.columns.map((column) =>
      make(column.isNumber ? "td.number" : column.isWide ? "td.wide" : "td", column.cell(row))))));
    this.markCurrent();
  }

  markCurrent() {
    this.shown.forEach((row, i) => this.body.children[i].setAttribute("aria-current", this.isCurrent(row)));
  }
}

const OPERATION_COLUMNS = [
  { title: "Name", key: (row) => row.name, cell: (row) => titled(make("span", row.name), row.full || row.name) },
  { title: "Kind", key: (row) => row.kind, cell: (row) => make("span.faint", row.kind.replace("_", " ")) },
  countColumn("Count", "count"),
  timeColumn("Total", "total_ns"),
  timeColumn("Self", "self_ns"),
  timeColumn("On path", "on_path_ns"),
];

export function showOperations(process) {
  const table = new Table(byId("operations"), OPERATION_COLUMNS, OPERATION_COLUMNS.length - 1);
  const absent = process.operations_left_out;
  const update = (most) => {
    const wanted = byId("filter").value.toLowerCase();
    const rows = process.operations.filter(({ name, full = "" }) =>
      `${name}\n${full}`.toLowerCase().includes(wanted));
    table.show(rows, most);
    fill(byId("operations-note"),
      rows.length === 0 && wanted && "No name contains that. ",
      rows.length > most && [button("button.link", () => update(Infinity), `Show all ${number(rows.length)}`), " "],
      absent > 0 && `The JSON report has ${counted(absent, "shorter operation")} more.`);
  };
  byId("filter").oninput = () => update(ROWS_AT_FIRST);
  update(ROWS_AT_FIRST);
}
