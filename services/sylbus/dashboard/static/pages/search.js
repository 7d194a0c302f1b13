// Search by sound, beside the rules that watch live calls.
import { get } from "../api.js";
import { action, empty, fill, h, heading, load } from "../dom.js";
import { callLink, clock, labelLine, percent, plural, speaker, when } from "../format.js";
import { filters } from "../parts/filters.js";
import { rules } from "../parts/rules.js";
import { chip } from "../topics.js";

const FIRST = 30;
const MOST = 1000;

function hitLine(hit) {
  return h(
    "a.found",
    { href: `${callLink(hit, hit.start)}&end=${hit.end}&revision=${hit.revision}` },
    h("p", { dir: "auto" }, hit.before, " ", h("mark.hit", hit.heard), " ", hit.after),
    h("span.muted.match", hit.score >= 1 ? "Exact" : `${percent(hit.score)} alike`),
    h(
      "footer",
      hit.topic && chip(hit.topic),
      h("b", hit.call),
      h("span", `${speaker(hit, hit.channel)} at ${clock(hit.start)}`),
      h("span", when(hit.started_at)),
      labelLine(hit) && h("span", labelLine(hit)),
    ),
  );
}

export default function search(main, page) {
  const filter = filters(page, () => run(FIRST), { period: true });
  const watching = rules();
  const input = h("input", {
    type: "search",
    placeholder: "A word, a name or a phrase",
    "aria-label": "Search by sound",
    value: page.query.get("q"),
  });
  const results = h("section.card.flush", { "aria-label": "Hits", "aria-live": "polite" });

  function onsubmit(event) {
    event.preventDefault();
    filter.set("q", input.value.trim());
  }

  function run(limit) {
    const q = page.query.get("q");
    load(results, async () => {
      if (!q)
        return empty(
          "Spelling need not be right: calls are searched by how they sound. A pronunciation works too, as in ",
          h("code", "/B EH S L AA N/"),
          ".",
        );
      const { hits } = await get("search", { ...filter.request(), q, limit });
      const [note, full] = [h("div"), hits.length === limit];
      const watch = h(
        "button",
        { onclick: action(note, () => watching.watch(q)) },
        "Watch for this",
      );
      return [
        h(
          "div.summary",
          h("span.muted", full ? `The best ${plural(limit, "hit")}` : plural(hits.length, "hit")),
          note,
          watch,
        ),
        hits.length
          ? hits.map(hitLine)
          : empty(
              `Nothing sounds like “${q}”${filter.active ? " in the calls that pass these filters" : ""}.`,
            ),
        full &&
          limit < MOST &&
          h(
            "div.more",
            h("button", { onclick: () => run(Math.min(4 * limit, MOST)) }, "Show more"),
          ),
      ];
    });
  }

  const form = h(
    "form.row.large",
    { role: "search", onsubmit },
    input,
    h("button.primary", "Search"),
  );
  fill(
    main,
    heading("Search by sound"),
    h("div.columns", h("div.stack", form, filter.element, results), watching.element),
  );
  if (!input.value) input.focus();
  run(FIRST);
}
