// The filters that lists share. They live in the address, so a filtered view has a link.
import { get } from "../api.js";
import { check, h, setChoices } from "../dom.js";
import { choices, leading, title } from "../topics.js";

const MOST_MENUS = 4;
const MOST_VALUES = 500;
const USUAL = ["agent", "queue"];
const PERIODS = [
  ["", "Any time"],
  ["1", "Last hour"],
  ["24", "Last 24 hours"],
  ["168", "Last 7 days"],
  ["720", "Last 30 days"],
];

let collator; // slow to make, so not before the page has asked for its data

export function filters({ query, signal }, onchange, { period = false } = {}) {
  const labels = new Map(query.getAll("label").map((pair) => pair.split(/=(.*)/s, 2)));
  const values = new Map([...labels].map(([name, value]) => [name, new Set([value])]));
  const topics = new Set([query.get("topic")]);
  const menus = new Map();
  let facetsKnown = false;

  function set(name, value) {
    query.delete(name);
    for (const one of [value].flat()) if (one) query.append(name, one);
    history.replaceState(null, "", `${location.pathname}${query.size ? `?${query}` : ""}`);
    draw();
    onchange();
  }

  function setLabel(name, value) {
    value ? labels.set(name, value) : labels.delete(name);
    set(
      "label",
      [...labels].map((pair) => pair.join("=")),
    );
  }

  const menu = (label, choose) =>
    h("select", { "aria-label": label, onchange: (event) => choose(event.target.value) });
  const topic = menu("Topic", (value) => set("topic", value));
  const hours =
    period &&
    setChoices(
      menu("Period", (value) => set("hours", value)),
      PERIODS,
      query.get("hours") ?? "",
    );
  const alerted = check("With alerts", (on) => set("alerted", on && "true"), query.has("alerted"));
  const element = h(
    "div.filters",
    { role: "group", "aria-label": "Filters" },
    topic,
    hours,
    alerted,
  );

  function draw() {
    setChoices(topic, [["", "All topics"], ...choices([...topics])], query.get("topic") ?? "");
    const rank = (name) =>
      labels.has(name) && !menus.has(name) ? 0 : USUAL.includes(name) ? 1 : 2;
    for (const name of [...values.keys()].sort((a, b) => rank(a) - rank(b) || a.localeCompare(b))) {
      if (!menus.has(name)) {
        if (rank(name) === 2 && menus.size >= MOST_MENUS) continue;
        menus.set(
          name,
          element.insertBefore(
            menu(title(name), (value) => setLabel(name, value)),
            hours || alerted,
          ),
        );
      }
      collator ??= new Intl.Collator([], { numeric: true });
      const sorted = [...values.get(name)].sort(collator.compare);
      setChoices(
        menus.get(name),
        [["", `Any ${name.replaceAll("_", " ")}`], ...sorted.map((one) => [one, one])],
        labels.get(name) ?? "",
      );
    }
  }

  function learn(name, value) {
    if (!values.has(name)) values.set(name, new Set());
    const known = values.get(name);
    return value !== "" && known.size < MOST_VALUES && !known.has(value) && known.add(value);
  }

  function loadFacets() {
    get("facets").then(
      (facets) => {
        if (signal.aborted) return;
        for (const { value } of facets.topics) topics.add(value);
        for (const { name, more, values } of facets.metadata) {
          // A label that differs on every call is an id or an address, and no use as a menu.
          const useful = USUAL.includes(name) || (!more && values.some(({ calls }) => calls > 1));
          if (useful && name !== "recording_url" && !name.includes("="))
            for (const { value } of values) learn(name, value);
        }
        facetsKnown = true;
        draw();
      },
      () => {},
    ); // the list beneath reports an outage
  }

  draw();
  setTimeout(loadFacets); // after the page's own requests
  return {
    element,
    set,
    refresh: () => (facetsKnown ? draw() : loadFacets()),
    get topic() {
      return query.get("topic") ?? "";
    },
    get active() {
      return ["topic", "label", "alerted", "hours"].some((name) => query.has(name));
    },
    /** Adds live calls' labels to the menus. */
    offer(calls) {
      let changed = false;
      for (const call of calls) {
        for (const [name, value] of Object.entries(call.metadata)) {
          if ((USUAL.includes(name) || values.has(name)) && learn(name, value)) changed = true;
        }
      }
      if (changed) draw();
    },
    /** Whether a call passes, or with `anyTopic` would pass whatever its topic. */
    passes(call, anyTopic = false) {
      if (!anyTopic && this.topic && leading(call) !== this.topic) return false;
      if (query.has("alerted") && !call.alert_count) return false;
      return [...labels].every(([name, value]) => call.metadata[name] === value);
    },
    /** The same filters, for the API. */
    request() {
      const since = Number(query.get("hours"))
        ? Date.now() / 1000 - 3600 * query.get("hours")
        : null;
      return {
        topic: this.topic,
        label: query.getAll("label"),
        alerted: query.has("alerted") || null,
        since,
      };
    },
  };
}
