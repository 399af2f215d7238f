// The mouse, touch and keyboard on the timeline. Handlers are set, so a new timeline replaces them.
import { describeItem } from "./describe.js";
import { byId } from "./dom.js";

const DRAG_PIXELS = 4;
const WHEEL_LINE_PIXELS = 30;

const KEYS = {
  "w": (timeline) => timeline.zoom(1.5),
  "+": (timeline) => timeline.zoom(1.5),
  "=": (timeline) => timeline.zoom(1.5),
  "s": (timeline) => timeline.zoom(1 / 1.5),
  "-": (timeline) => timeline.zoom(1 / 1.5),
  "a": (timeline) => timeline.pan(-0.15),
  "d": (timeline) => timeline.pan(0.15),
  "0": (timeline) => timeline.showWhole(),
  "f": (timeline) => timeline.fitSelection(),
  "n": (timeline) => timeline.stepOccurrence(1),
  "p": (timeline) => timeline.stepOccurrence(-1),
  "r": () => byId("replay").click(),
};

// These have other uses on the page, so they count only while the timeline has the focus.
const FOCUSED_KEYS = {
  ArrowLeft: (timeline) => timeline.step(-1, 0),
  ArrowRight: (timeline) => timeline.step(1, 0),
  ArrowUp: (timeline) => timeline.step(0, -1),
  ArrowDown: (timeline) => timeline.step(0, 1),
  Escape: (timeline) => timeline.select(null),
};

function onKey(timeline, event) {
  if (event.ctrlKey || event.metaKey || event.altKey || timeline.isClosed) return;
  if (event.target.matches("select, input[type=search]")) return;
  const action = KEYS[event.key.toLowerCase()] ||
    (byId("panels").contains(event.target) && FOCUSED_KEYS[event.key]);
  if (!action) return;
  event.preventDefault();
  byId("tooltip").hidden = true;
  action(timeline);
}

function locate(timeline, event) {
  const panel = timeline.panels.find(({ canvas }) => canvas === event.target);
  if (!panel) return {};
  const box = panel.canvas.getBoundingClientRect();
  const x = event.clientX - box.left;
  return { panel, place: x / box.width, item: panel.itemAt(x, event.clientY - box.top) };
}

function showTooltip(timeline, event) {
  const { panel, item } = locate(timeline, event);
  const tooltip = byId("tooltip");
  tooltip.hidden = !item;
  if (!item) return;
  tooltip.textContent = describeItem(timeline.model, panel.scene, item).slice(0, 2).join("\n");
  tooltip.style.left = "0";
  const room = document.documentElement.clientWidth - tooltip.offsetWidth - 8;
  tooltip.style.left = `${Math.min(event.clientX + 12, room)}px`;
  tooltip.style.top = `${event.clientY - tooltip.offsetHeight - 10}px`;
}

// A plain wheel still scrolls the page. A pinch arrives as Ctrl with the wheel.
function onWheel(timeline, event) {
  const { panel, place } = locate(timeline, event);
  const unit = event.deltaMode ? WHEEL_LINE_PIXELS : 1;
  byId("tooltip").hidden = true;
  if (!panel) return;
  if (event.ctrlKey || event.metaKey) {
    timeline.zoom(Math.exp(-Math.max(Math.min(event.deltaY * unit, 40), -40) / 100), place);
  } else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) {
    timeline.pan(((event.deltaX || event.deltaY) * unit) / panel.canvas.clientWidth);
  } else {
    return;
  }
  event.preventDefault();
}

function listenToPointer(timeline) {
  const panels = byId("panels");
  let drag = null;
  panels.onpointerdown = (event) => {
    if (event.button !== 0 || !locate(timeline, event).panel) return;
    drag = { x: event.clientX, hasMoved: false };
    event.target.setPointerCapture(event.pointerId);
  };
  panels.onpointermove = (event) => {
    if (!drag) {
      showTooltip(timeline, event);
    } else if (drag.hasMoved || Math.abs(event.clientX - drag.x) >= DRAG_PIXELS) {
      byId("tooltip").hidden = true;
      timeline.pan((drag.x - event.clientX) / event.target.clientWidth);
      drag = { x: event.clientX, hasMoved: true };
    }
  };
  panels.onpointerup = (event) => {
    const { panel, item } = locate(timeline, event);
    if (drag && !drag.hasMoved && panel) timeline.select(item, panel.scene);
    drag = null;
  };
  panels.onpointercancel = () => (drag = null);
  panels.onpointerleave = () => (byId("tooltip").hidden = true);
  panels.ondblclick = (event) => locate(timeline, event).item && timeline.fitSelection();
  panels.onwheel = (event) => onWheel(timeline, event);
}

export function listen(timeline) {
  const overview = byId("overview").lastElementChild;
  overview.onpointerdown = overview.onpointermove = (event) => {
    if (event.buttons !== 1) return;
    overview.setPointerCapture(event.pointerId);
    timeline.centre((event.offsetX / overview.clientWidth) * timeline.model.window);
  };
  listenToPointer(timeline);
  document.body.onkeydown = (event) => onKey(timeline, event);
  window.onresize = () => timeline.repaint();
  byId("zoom-in").onclick = () => timeline.zoom(2);
  byId("zoom-out").onclick = () => timeline.zoom(0.5);
  byId("whole").onclick = () => timeline.showWhole();
  byId("replay").onchange = () => timeline.updateReplay();
  byId("scenario").onchange = () => {
    byId("replay").checked = true;
    timeline.updateReplay();
  };
}
