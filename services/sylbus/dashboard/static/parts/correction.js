// A menu that records what a call was really about.
import { api } from "../api.js";
import { action, h, setChoices } from "../dom.js";
import { callName } from "../format.js";
import { choices } from "../topics.js";

/** `extra` are topics that no model has yet. `onsaved(call)` follows each change. */
export function correction(call, extra, note, onsaved = () => {}) {
  let saved = call.corrected_topic ?? "";
  const select = h("select", { "aria-label": `True topic of ${call.call}` });
  select.onchange = action(note, async () => {
    try {
      // Arrow keys change a menu faster than it is saved.
      while (saved !== select.value) {
        call = await api("PUT", "call/topic", callName(call), { topic: select.value });
        saved = call.corrected_topic;
      }
      onsaved(call);
    } finally {
      select.value = saved;
    }
  });
  return setChoices(select, [["", "Not corrected"], ...choices([...extra, saved])], saved);
}
