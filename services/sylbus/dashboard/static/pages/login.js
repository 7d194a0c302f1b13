// Asks for the token. It goes in a request's body, and the browser keeps only a signed cookie.
import { api } from "../api.js";
import { action, card, field, fill, h } from "../dom.js";

export default function login(main) {
  const [token, note] = [
    h("input", { type: "password", required: true, autocomplete: "current-password" }),
    h("div"),
  ];
  const onsubmit = action(note, async () => {
    await api("POST", "session", {}, { token: token.value });
    location.reload();
  });
  const hint = h(
    "p.hint",
    "Enter the value of ",
    h("code", "SYLBUS_TOKEN"),
    " that this system was started with.",
  );
  fill(
    main,
    card(
      "Sign in",
      hint,
      h("form.stack", { onsubmit }, field("Token", token), h("button.primary", "Sign in"), note),
    ),
  );
  token.focus();
}
