export const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes, so a file name is never read as markup.
export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function complain(error) {
  byId("problem").hidden = !error;
  byId("problem").textContent = error?.message ?? "";
}
