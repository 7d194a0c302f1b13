// Building elements. Strings only ever become text nodes, so users' text stays text.

/** h("a.chip", { href, onclick, style: { "--x": 1 } }, ...children); the attributes are optional. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style")
      for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null)
      element.setAttribute(name, value === true ? "" : value);
  }
  return children.length ? fill(element, children) : element;
}

/** Replaces an element's children, skipping the empty ones. */
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

/** Leaves unchanged text alone, which spares the layout and the user's selection. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function heading(title, ...rest) {
  return h("header.heading", h("h1", title), rest);
}

export function card(title, ...children) {
  const [name, ...tools] = [title].flat();
  return h("section.card", { "aria-label": name }, h("header", h("h2", name), tools), children);
}

export function table(columns, rows) {
  const names = columns.map((name) => h("th", { scope: "col" }, name));
  return h("div.scroll", h("table", h("thead", h("tr", names)), h("tbody", rows)));
}

export function field(label, input) {
  return h("label.field", h("span", label), input);
}

export function check(label, onchange, checked = false) {
  const input = h("input", { type: "checkbox", checked, onchange: () => onchange(input.checked) });
  return h("label.check", input, label);
}

/** Gives a menu these [value, label] choices, unless it has them or is in use. */
export function setChoices(select, choices, value = select.value) {
  const key = JSON.stringify(choices);
  if (select.choices !== key && (!select.choices || document.activeElement !== select)) {
    select.choices = key;
    fill(
      select,
      choices.map(([value, label]) => h("option", { value }, label)),
    );
  }
  select.value = value;
  if (select.selectedIndex < 0) select.selectedIndex = 0;
  return select;
}

export const empty = (...words) => h("p.empty", words);
export const problem = (error) => h("p.problem", { role: "alert" }, error.message ?? error);

/** Fills `box` with what `make` gives: first a wait, and on failure the cause. The last call wins. */
export async function load(box, make) {
  const turn = (box.turn = Symbol());
  if (!box.firstChild) fill(box, h("p.empty.loading", "Loading…"));
  box.ariaBusy = "true";
  const retry = h("button", { onclick: () => load(box, make) }, "Try again");
  const content = await make().catch((error) => h("div.failed", problem(error), retry));
  if (box.turn !== turn) return;
  fill(box, content).ariaBusy = null;
}

/** A handler that runs `work` once at a time, and shows its failure in `note`. */
export function action(note, work) {
  let busy = false;
  return async (event) => {
    event?.preventDefault();
    if (busy) return;
    busy = true;
    fill(note);
    await work(event).catch((error) => fill(note, problem(error)));
    busy = false;
  };
}

/** Repeats `work` until `signal` aborts, except while the tab is hidden. */
export function every(seconds, signal, work) {
  const run = () => document.hidden || work();
  const timer = setInterval(run, seconds * 1000);
  document.addEventListener("visibilitychange", run, { signal });
  signal?.addEventListener("abort", () => clearInterval(timer));
}
