// Building elements. Text goes in as text nodes, so a name or a label is never read as markup.

/** `h("button.primary", {onclick}, "Save")`. Children that are null or false are left out. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (name.includes("-")) element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat().filter((child) => child || child === 0));
  return element;
}

/** A function that refills an element only when its values change, which keeps the focus in it. */
export function refiller(element, build) {
  let last;
  return (...values) => {
    const key = JSON.stringify(values);
    if (key !== last) fill(element, build(...values));
    last = key;
  };
}

export function button(text, onclick, { key, kind, ...properties } = {}) {
  const selector = kind ? `button.${kind}` : "button";
  return h(selector, { type: "button", onclick, ...properties }, text, key && h("kbd", key));
}

/** A labelled drop-down list of [value, text] pairs. */
export function menu(title, options, value, onchange) {
  const items = options.map(([own, text]) => h("option", { selected: own === value }, text));
  const select = h("select", { "aria-label": title }, items);
  select.onchange = () => {
    select.blur(); // Or the keys that follow would go on choosing from the list.
    onchange(options[select.selectedIndex][0]);
  };
  return h("label.menu", h("span", title), select);
}

/** What a panel shows when it has nothing else to. */
export function placeholder(title, text, ...actions) {
  return h(".placeholder", h("h2", title), h("p", text), h(".row", actions));
}

export function bar(share, title) {
  return h("progress", { "aria-label": title, ...(share === null ? {} : { value: share }) });
}

/** Follow a pointer from where it went down. Both callbacks get its event. */
export function drag(down, onmove, onend = () => {}) {
  const stop = new AbortController();
  const options = { signal: stop.signal };
  const end = (event) => (stop.abort(), onend(event));
  down.preventDefault();
  document.activeElement.blur();
  addEventListener("pointermove", onmove, options);
  addEventListener("pointerup", end, options);
  addEventListener("pointercancel", end, options);
}

let toastTimer;

export function toast(text, kind = "") {
  const element = document.querySelector("#toast");
  Object.assign(element, { textContent: text, className: kind, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.hidden = true), kind === "error" ? 9000 : 2500);
}
