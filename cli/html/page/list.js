// The one ranked list of things to change, and the chosen one in full.
//
// An entry has a `key`, the `site` by which other processes know it, `where` and `what` with a
// `figure` and an `aside` for its button, perhaps a `caption` to go before that, `details()`, and
// `goTo(timeline)`.
import { button, byId, fill, make, markCurrent, titled } from "./dom.js";
import { counted } from "./format.js";

const FRAMES_AT_FIRST = 4;

// Two lines, each with words on the left and a figure on the right.
export function entryButton({ key, where, what, figure, aside }, onclick) {
  const element = button(`button.site.${key.split(" ")[0]}`, onclick, make("b", where), figure,
    make("span.faint", what), make("span.faint", aside));
  return titled(element, `${where}: ${what}`);
}

export function moveWithArrows(list) {
  list.onkeydown = (event) => {
    const sites = [...list.querySelectorAll(".site")];
    const next = sites[sites.indexOf(event.target) + { ArrowDown: 1, ArrowUp: -1 }[event.key]];
    if (!next) return;
    event.preventDefault();
    next.focus();
  };
}

export function showEntries(entries, note, footnote, onChoose) {
  fill(byId("fixes-note"), note);
  byId("fixes-body").hidden = entries.length === 0;
  byId("fixes-body").classList.toggle("several", entries.length > 1);
  fill(byId("findings"),
    entries.map((entry) => [entry.caption, (entry.button = entryButton(entry, () => onChoose(entry)))]),
    footnote && make("p.faint", footnote));
  moveWithArrows(byId("findings"));
}

export function showEntry(entry) {
  const list = byId("findings");
  const { offsetTop, offsetHeight } = entry.button;
  markCurrent(list.querySelectorAll(".site"), entry.button);
  list.scrollTop = Math.min(Math.max(list.scrollTop, offsetTop + offsetHeight - list.clientHeight), offsetTop);
  fill(byId("finding"), entry.details()).scrollTop = 0;
}

export function placeText(place) {
  if (place.definition_line) return `${place.name} (defined at line ${place.definition_line})`;
  return place.caller && place.line ? `${place.name} in ${place.caller}` : place.name;
}

export function sourceOf(place) {
  return place.source && make("pre", place.line && make("span", `${place.line}`), place.source.trim());
}

// The user's own frames come first, and the libraries' on request.
export function stackOf(places) {
  const stack = places.filter((place) => place && place.name);
  const frame = (place) => titled(make(place.own ? "li.own" : "li", placeText(place)), place.source || "");
  const own = stack.filter((place) => place.own).slice(0, FRAMES_AT_FIRST);
  return [
    own.length > 0 && make("ol.stack", own.map(frame)),
    own.length < stack.length && make("details",
      make("summary.faint", `Whole stack, ${counted(stack.length, "frame")}`),
      make("ol.stack", stack.map(frame))),
  ].filter(Boolean);
}
