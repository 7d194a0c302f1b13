// Each service's health, backlog and delay.
import { get } from "../api.js";
import { every, fill, h, heading, load, table } from "../dom.js";
import { number, plural } from "../format.js";
import { models, title } from "../topics.js";

const SERVICES = {
  capture: "Takes audio and cuts it into utterances",
  decoder: "Turns utterances into words and syllables",
  scorer: "Weighs them for each topic",
  aggregator: "Keeps each call's posteriors and alerts",
  archive: "Stores and searches calls",
  jobs: "Imports, trains and sends webhooks",
  dashboard: "Serves these pages",
};
const BEHIND_SECONDS = 2;

const sum = (members, value) => members.reduce((total, member) => total + value(member), 0);
const memory = (bytes) =>
  bytes < 2 ** 30
    ? `${number(Math.round(bytes / 2 ** 20))} MB`
    : `${(bytes / 2 ** 30).toFixed(1)} GB`;
const duration = (seconds) =>
  seconds < 1 ? `${Math.ceil(seconds * 1000)} ms` : `${seconds.toFixed(seconds < 10 ? 1 : 0)} s`;
const tile = (label, value, note) =>
  h("div.card.tile", h("span.muted", label), h("b", value), h("small", note));

export default function system(main, { signal }) {
  const box = h("div.stack");
  const samples = []; // CPU times, from which use is a slope

  function cores(id) {
    const [first, last] = [samples.find(({ times }) => times.has(id)), samples.at(-1)];
    return Math.max(0, last.times.get(id) - first.times.get(id)) / (last.at - first.at);
  }
  const cpu = (share) => (Number.isFinite(share) ? `${Math.round(100 * share)}%` : "…");

  function row(status, service) {
    const members = status.members.filter((member) => member.service === service);
    const backlog = status.backlogs.find((one) => one.service === service);
    const ready = members.filter((member) => member.ready).length;
    const [kind, state] = !ready
      ? ["bad", members.length ? "Stopping" : "Down"]
      : backlog?.oldest > BEHIND_SECONDS
        ? ["warn", "Behind"]
        : ["good", "Ready"];
    const delay = Math.max(0, ...members.map((member) => member.delay));
    return h(
      "tr",
      { "data-service": service },
      h("td", h("b", title(service)), h("small", SERVICES[service])),
      h("td", h(`span.state.${kind}`, state)),
      h(
        "td",
        { title: members.map((member) => `${member.host}, process ${member.pid}`).join("\n") },
        number(members.length),
      ),
      h(
        "td.backlog",
        backlog ? number(backlog.entries) : "–",
        backlog?.entries > 0 && h("small", `oldest ${duration(backlog.oldest)}`),
      ),
      h("td", delay ? duration(delay) : "–"),
      h("td", members.length ? cpu(sum(members, (member) => cores(member.id))) : "–"),
      h("td", members.length ? memory(sum(members, (member) => member.memory_bytes)) : "–"),
    );
  }

  async function make() {
    const status = await get("status");
    const times = new Map([
      ...status.members.map((member) => [member.id, member.cpu_seconds]),
      ["redis", status.redis_cpu_seconds],
    ]);
    if (samples.push({ at: performance.now() / 1000, times }) > 6) samples.shift();
    const model = models.list.find(({ version }) => version === status.model);
    const redis = h(
      "tr",
      h("td", h("b", "Redis"), h("small", "Carries the work between them")),
      h("td", h("span.state.good", "Ready")),
      ["1", "–", "–", cpu(cores("redis")), memory(status.redis_memory_bytes)].map((text) =>
        h("td", text),
      ),
    );
    return [
      h(
        "div.tiles",
        tile(
          "Health",
          status.ready ? "All ready" : `${plural(status.missing.length, "service")} down`,
          status.missing.join(", ") || "every service has a ready copy",
        ),
        tile("Live calls", number(status.live_calls), "in progress"),
        tile("Set aside", number(status.dead_letters), "in the last ten minutes"),
        tile(
          "Topic model",
          model?.name || status.model || "None",
          model ? plural(model.topics.length, "topic") : "",
        ),
      ),
      h(
        "section.card.flush.services",
        table(
          ["Service", "State", "Copies", "Backlog", "Delay", "CPU", "Memory"],
          [Object.keys(SERVICES).map((service) => row(status, service)), redis],
        ),
      ),
      h(
        "p.hint",
        "Delay is the time from queued to done that 95% of recent work stayed under. CPU is in percent of one core.",
      ),
    ];
  }

  fill(main, heading("System"), box);
  load(box, make);
  every(2, signal, () => box.ariaBusy || load(box, make));
}
