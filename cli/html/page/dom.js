// Builds elements. Strings only ever become text nodes, so no name can turn into markup.

export function byId(id) {
  return document.getElementById(id);
}

export function fill(parent, ...children) {
  parent.replaceChildren(...children.flat(4).filter(Boolean));
  return parent;
}

// `kind` is a tag and its classes, such as "p.faint".
export function make(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  return fill(element, ...children);
}

export function button(kind, onclick, ...children) {
  return Object.assign(make(kind, ...children), { type: "button", onclick });
}

export function titled(element, title) {
  return Object.assign(element, { title });
}

export function markCurrent(elements, current) {
  for (const element of elements) element.setAttribute("aria-current", element === current);
}
