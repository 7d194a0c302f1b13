// The frame around the pages: routes, signing in, and whether the tab is up to date.
import { api, get } from "./api.js";
import { empty, every, fill, h, heading, problem, setText } from "./dom.js";
import { plural } from "./format.js";
import * as stream from "./stream.js";
import { loadModels, models } from "./topics.js";

const PAGES = {
  "/": ["Live", "live"],
  "/calls": ["Calls", "calls"],
  "/call": ["Call", "call"],
  "/search": ["Search", "search"],
  "/try": ["Try it", "try"],
  "/teach": ["Teach it", "teach"],
  "/system": ["System", "system"],
};

const [main, health, offline, signOut] = ["page", "health", "offline", "sign-out"].map((id) =>
  document.getElementById(id),
);
let leaving = new AbortController();
let status = null;
let signedOut = false;

/** A page is `(main, { query, signal }) => void`; the signal aborts when the user leaves it. */
async function show(name, file) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  document.title = `${name} · Sylbus`;
  try {
    const [page] = await Promise.all([import(`./pages/${file}.js`), ready]);
    if (signal.aborted) return;
    main.className = `${file}-page`;
    page.default(fill(main), { query: new URLSearchParams(location.search), signal });
  } catch (error) {
    // A browser remembers a module that failed to load, so only a reload can help.
    fill(
      main,
      heading(name),
      problem("This page could not be loaded."),
      h("button", { onclick: () => location.reload() }, "Reload"),
    );
    throw error;
  }
}

function route() {
  if (signedOut) return;
  const path = location.pathname;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.pathname === (path === "/call" ? "/calls" : path) ? "page" : null;
  }
  if (path in PAGES) return show(...PAGES[path]);
  leaving.abort();
  fill(main, heading("Not found"), empty("There is no such page."));
}

function go(address) {
  history.pushState(null, "", address);
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
  route();
}

function showHealth() {
  const { problem } = stream.link;
  offline.hidden = !problem || signedOut;
  setText(offline, `Disconnected, so this page may be out of date. ${problem} Trying again…`);
  document.body.classList.toggle("stale", Boolean(problem));
  const [kind, words] = signedOut
    ? ["", "Signed out"]
    : problem
      ? ["bad", "Disconnected"]
      : problem === null
        ? ["", "Connecting"]
        : status?.missing.length
          ? ["warn", `${plural(status.missing.length, "service")} down`]
          : ["good", "Connected"];
  health.className = `state ${kind}`;
  setText(health, words);
}

async function poll() {
  if (signedOut) return;
  status = await get("status").catch(() => null);
  await ready;
  if (status && status.model !== models.active?.version) await loadModels().catch(() => {});
  showHealth();
}

addEventListener("click", (event) => {
  if (event.defaultPrevented || event.button || event.ctrlKey || event.metaKey || event.shiftKey)
    return;
  // A table's row acts as its first link, unless text is being selected in it.
  const row =
    !event.target.closest("button, select") &&
    getSelection().isCollapsed &&
    event.target.closest("tr.opens");
  const link = event.target.closest("a") ?? (row && row.querySelector("a"));
  if (
    !link ||
    link.target ||
    link.hash ||
    link.origin !== location.origin ||
    !(link.pathname in PAGES)
  )
    return;
  event.preventDefault();
  go(link.href);
});
addEventListener("keydown", (event) => {
  if (
    event.key !== "/" ||
    event.ctrlKey ||
    event.metaKey ||
    event.target.matches("input, textarea, select")
  )
    return;
  event.preventDefault();
  if (location.pathname === "/search") main.querySelector("input").focus();
  else go("/search");
});
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault();
  main.focus();
};
addEventListener("popstate", route);
addEventListener("signed-out", () => {
  if (signedOut) return;
  signedOut = true;
  showHealth();
  show("Sign in", "login");
});
signOut.onclick = () => api("DELETE", "session").then(() => location.reload());
stream.on("link", undefined, () => {
  showHealth();
  poll();
});

// Colours follow the models, but a page must open even when the aggregator is slow to answer.
const ready = Promise.race([
  loadModels().catch(() => {}),
  new Promise((resolve) => setTimeout(resolve, 1000)),
]);
route();
stream.connect();
get("session").then(
  (session) => (signOut.hidden = !(session.needed && session.admitted)),
  () => {},
);
every(5, undefined, poll);
