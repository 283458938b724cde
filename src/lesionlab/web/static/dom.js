export const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes, so a file name is never read as markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function setAttributes(target, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (target.getAttribute(name) !== String(value)) target.setAttribute(name, value);
  }
}

// Screen readers repeat a live region whenever it is written to.
export function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

// Gives a test of whether any of its arguments differs from the last call's.
export function changeDetector() {
  let last = null;
  return (...values) => {
    const differs = last?.length !== values.length || values.some((value, position) => value !== last[position]);
    last = values;
    return differs;
  };
}

export const sentence = (text) => text && text[0].toUpperCase() + text.slice(1).replace(/\.?$/, ".");
export const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
export const isTyping = ({ target }) => target.matches?.("textarea, select, input:not([type=checkbox], [type=range])");
