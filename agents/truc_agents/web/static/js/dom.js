// Making elements. Text always goes in as text, never as markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") {
      for (const [key, part] of Object.entries(value)) element.style.setProperty(key, part);
    } else if (value || value === 0 || value === "") {
      element.setAttribute(name, value === true ? "" : value);
    }
  }
  return put(element, children);
}

export function put(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

// The tag may have classes after it, as in "div.seat.left".
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name);
  element.classList.add(...classes.filter(Boolean));
  return fill(element, attributes, children);
}

export function svg(name, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

export function button(classes, label, onclick, more = {}) {
  return h(`button.${classes}`, { type: "button", onclick, ...more }, label);
}

// The second click of a double click is no new intention, whatever now lies under it.
export const once = (onclick) => (event) => event.detail < 2 && onclick();

export const link = (classes, label, href) => h(`a.${classes}`, { href }, label);

// Each option is a value, or [value, label].
export function choice(label, options, chosen, onchange) {
  const listed = options.map((option) => {
    const [value, text] = Array.isArray(option) ? option : [option, option];
    return h("option", { value, selected: String(value) === String(chosen) }, text);
  });
  const changed = (event) => onchange(event.target.value);
  const select = h(
    "select",
    { onchange: changed, "data-focus": label, "aria-label": label },
    listed,
  );
  return h("label.field", {}, h("span", {}, label), select);
}

export function toggle(label, checked, onchange) {
  const changed = (event) => onchange(event.target.checked);
  const box = h("input", { type: "checkbox", checked, onchange: changed, "data-focus": label });
  return h("label.toggle", {}, box, label);
}

// Draw a part again, and leave the keyboard on the control that it was on.
export function redraw(element, ...children) {
  const key = document.activeElement?.dataset?.focus;
  put(element, children);
  if (key) element.querySelector(`[data-focus="${CSS.escape(key)}"]`)?.focus();
}

export const percent = (share, places = 0) => `${(100 * share).toFixed(places)}%`;
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const sleep = (milliseconds) => new Promise((done) => setTimeout(done, milliseconds));
