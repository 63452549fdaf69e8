// Elements are built from nodes and never from markup, so users' text stays text.

export const $ = (id) => document.getElementById(id);

/** `h("li.big", {onclick, "aria-label": …, "--share": …}, children…)`. False and null are left out. */
export function h(name, attributes = {}, ...children) {
  const [tag, ...classes] = name.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  for (const [key, value] of Object.entries(attributes)) {
    if (key.startsWith("on")) element[key] = value;
    else if (key.startsWith("--")) element.style.setProperty(key, value);
    else if (value != null) element.setAttribute(key, value);
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const percent = (share) => `${Math.round(share * 100)}%`;
export const count = (n, one, many = `${one}s`) => `${n.toLocaleString("en")} ${n === 1 ? one : many}`;
export const meter = (share) => h("span.meter", { "--share": percent(share), "aria-hidden": true });

export function say(message) {
  $("status").textContent = message;
}

export function warn(error) {
  $("alert").textContent = error?.message ?? "";
}

/** Shows a dialog, and tells whether it was confirmed. */
export function confirmed(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}

/** Wraps an async question so that only the answer to its last call is used, however they arrive. */
export function latest(ask, use, delay = 0) {
  let last = 0;
  return async (...values) => {
    const own = ++last;
    if (delay) await new Promise((resolve) => setTimeout(resolve, delay));
    if (own !== last) return;
    const answer = await ask(...values);
    if (own === last) use(answer, ...values);
  };
}
