// Watch phrases and topic rules.
import { api, get } from "../api.js";
import { action, card, empty, field, fill, h, load, setChoices } from "../dom.js";
import { alertTitle, choices } from "../topics.js";

/** Returns the two cards, and `watch(phrase)` to add a phrase from elsewhere. */
export function rules() {
  const [phrases, topics] = [h("div"), h("div")];

  function line(rule, note) {
    const onclick = action(note, () => api("DELETE", "rules", { id: rule.id }).then(refresh));
    // A webhook's path often is its secret.
    const hook =
      rule.webhook && h("small", `Webhook to ${URL.parse(rule.webhook)?.host ?? "its address"}`);
    return h(
      "li",
      h("div", h("bdi", alertTitle(rule)), hook),
      h("button.quiet", { onclick, "aria-label": `Remove ${alertTitle(rule)}` }, "Remove"),
    );
  }

  function refresh() {
    const all = get("rules");
    const list = (box, kind, nothing) =>
      load(box, async () => {
        const note = h("div");
        const own = (await all).rules
          .filter((rule) => kind in rule)
          .sort((a, b) => a[kind].localeCompare(b[kind]));
        return own.length
          ? [
              h(
                "ul.items",
                own.map((rule) => line(rule, note)),
              ),
              note,
            ]
          : empty(nothing);
      });
    return Promise.all([
      list(phrases, "phrase", "No phrase is being watched for."),
      list(topics, "topic", "No topic raises an alert."),
    ]);
  }

  const add = (rule) => api("POST", "rules", {}, rule).then(refresh);

  function form(inputs, rule) {
    const [note, webhook] = [h("div"), h("input", { type: "url", placeholder: "https://" })];
    const onsubmit = action(note, async (event) => {
      await add({ ...rule(), webhook: webhook.value });
      event.target.reset();
    });
    const more = h(
      "details",
      h("summary", "Also send to a webhook"),
      field("Webhook address", webhook),
    );
    return h("form.adding", { onsubmit }, h("div.row", inputs, h("button", "Add")), more, note);
  }

  const phrase = h("input", {
    required: true,
    placeholder: "speak to a manager",
    "aria-label": "Phrase to watch for",
  });
  const topic = setChoices(
    h("select", { required: true, "aria-label": "Topic to watch for" }),
    choices(),
  );
  const above = h("input", {
    type: "number",
    required: true,
    min: 1,
    max: 99,
    value: 80,
    "aria-label": "Probability in percent",
  });
  refresh();
  return {
    element: h(
      "aside",
      card(
        "Watch phrases",
        h("p.hint", "An alert when a live call has something that sounds like this."),
        form(phrase, () => ({ phrase: phrase.value })),
        phrases,
      ),
      card(
        "Topic rules",
        h("p.hint", "An alert when a topic becomes this likely."),
        form([topic, above, h("span.muted", "%")], () => ({
          topic: topic.value,
          above: above.value / 100,
        })),
        topics,
      ),
    ),
    watch: (text) => add({ phrase: text }),
  };
}
