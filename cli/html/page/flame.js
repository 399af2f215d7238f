// The critical path by stack, drawn from the top down. Only time on the path has a width.
import { button, byId, fill, make, titled } from "./dom.js";
import { duration, percent } from "./format.js";

const ROW_PIXELS = 19;
const NARROWEST = 1 / 1500;

// The children of a frame that is left out go to its caller, where equal ones become one.
function treeOf({ nodes, labels, total }, measure, hidesLibraries) {
  const root = { label: { name: "Critical path", kind: "process" }, ns: total[measure], children: new Map() };
  const homes = [];
  for (const [parent, label, time] of nodes) {
    const caller = parent < 0 ? root : homes[parent];
    if (hidesLibraries && labels[label].kind === "library") {
      homes.push(caller);
      continue;
    }
    if (!caller.children.has(label)) {
      caller.children.set(label, { label: labels[label], ns: 0, children: new Map(), caller });
    }
    homes.push(caller.children.get(label));
    caller.children.get(label).ns += time[measure];
  }
  return root;
}

// `scope` has the `measure` (0 for the run, 1 for the steady steps) and words a time by `amount`.
export function showFlame(flame, scope) {
  const hasOwnCode = flame.labels.some(({ kind }) => kind === "own");
  const hasLibraries = flame.labels.some(({ kind }) => kind === "library");
  const root = treeOf(flame, scope.measure, hasOwnCode && !byId("libraries").checked);
  const describe = ({ label, ns }) => `${label.name}: ${scope.amount(ns)}, ${percent(ns, root.ns)} of the path`;

  function zoomTo(focus) {
    const boxes = [];
    let rows = 0;
    const place = (node, depth, left, width) => {
      const { name, kind, category, source } = node.label;
      const box = button(`button.${kind}`, () => zoomTo(node).focus(), width > 0.02 && name);
      Object.assign(box.style, { top: `${depth * ROW_PIXELS}px`, left: `${100 * left}%`, width: `${100 * width}%` });
      if (category) box.style.background = `var(--${category})`;
      if (width <= 0.02) box.tabIndex = -1;
      box.onpointerenter = box.onfocus = () =>
        fill(byId("flame-note"), describe(node), source && make("code", source.trim()));
      boxes.push(titled(box, describe(node)));
      rows = Math.max(rows, depth + 1);
      return box;
    };
    const placeChildren = (node, depth, left) => {
      for (const child of [...node.children.values()].sort((a, b) => b.ns - a.ns)) {
        const width = child.ns / focus.ns;
        if (width < NARROWEST) break;
        place(child, depth, left, width);
        placeChildren(child, depth + 1, left);
        left += width;
      }
    };
    const callers = [];
    for (let node = focus.caller; node; node = node.caller) callers.unshift(node);
    callers.forEach((node, depth) => place(node, depth, 0, 1).classList.add("caller"));
    const chosen = place(focus, callers.length, 0, 1);
    placeChildren(focus, callers.length + 1, 0);
    fill(byId("flame"), boxes).style.height = `${rows * ROW_PIXELS}px`;
    return chosen;
  }

  byId("libraries").parentElement.hidden = !hasOwnCode || !hasLibraries;
  byId("libraries").onchange = () => showFlame(flame, scope);
  fill(byId("flame-note"), make("span.faint", "Click a frame to widen it, and one above it to go back."));
  if (root.ns > 0) zoomTo(root);
}

// Calls `show` with the scope, now and whenever the reader chooses the other.
export function chooseScope(process, show) {
  const { steady, flame } = process;
  const menu = byId("scope");
  const hasSteady = Boolean(steady) && flame.total[1] > 0;
  menu.hidden = !hasSteady;
  menu.onchange = () => show(hasSteady && menu.value === "steady"
    ? { measure: 1, count: steady.count, amount: (ns) => `${duration(ns / steady.count)} a step` }
    : { measure: 0, count: 1, amount: duration });
  menu.onchange();
}
