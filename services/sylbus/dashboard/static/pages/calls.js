// Every call in the archive, newest first.
import { get } from "../api.js";
import { action, empty, fill, h, heading, load, setText, table } from "../dom.js";
import { callLink, clock, labelLine, percent, plural, when } from "../format.js";
import { meter } from "../parts/bars.js";
import { filters } from "../parts/filters.js";
import { callChip, chip, confidence, leading, tint } from "../topics.js";

function row(call) {
  const share = confidence(call);
  return h(
    "tr.opens",
    { "data-call": call.call, style: tint(leading(call)) },
    h(
      "td.name",
      h("a", { href: callLink(call), title: call.call }, call.call),
      h("small", labelLine(call)),
    ),
    h("td.topic", call.corrected_topic ? chip(call.corrected_topic) : callChip(call)),
    h(
      "td.confidence",
      call.corrected_topic
        ? h("span.muted", "Corrected")
        : call.utterances > 0 && [meter(share), h("span.value", percent(share))],
    ),
    h("td.started", when(call.started_at)),
    h("td.length", call.final ? clock(call.seconds) : h("span.state.good", "Live")),
    h("td.alerts", call.alert_count > 0 && h("span.badge", call.alert_count)),
  );
}

export default function calls(main, page) {
  const filter = filters(page, refresh, { period: true });
  const [count, list] = [h("span.count"), h("section.card.flush")];
  const id = h("input", {
    type: "search",
    placeholder: "A call's id",
    "aria-label": "A call's id",
    value: page.query.get("id"),
  });
  id.onchange = () => filter.set("id", id.value.trim());
  filter.element.prepend(id);

  function refresh() {
    const request = { ...filter.request(), id: id.value.trim() };
    load(list, async () => {
      let found = await get("calls", request);
      setText(count, plural(found.total, "call"));
      if (!found.calls.length)
        return empty(
          filter.active || request.id
            ? "No call passes these filters."
            : "The archive has no calls yet.",
        );
      const rows = table(
        ["Call", "Topic", "Confidence", "Started", "Length", "Alerts"],
        found.calls.map(row),
      );
      rows.firstChild.className = "board dated";
      const note = h("div");
      const more = h("button", { hidden: !found.next_page }, "Show older calls");
      more.onclick = action(note, async () => {
        found = await get("calls", { ...request, page: found.next_page });
        rows.querySelector("tbody").append(...found.calls.map(row));
        more.hidden = !found.next_page;
      });
      return [
        found.behind && empty("The archive is catching up, so the newest calls may be missing."),
        rows,
        h("div.more", more, note),
      ];
    });
  }

  fill(main, heading("Calls", count, filter.element), list);
  refresh();
}
