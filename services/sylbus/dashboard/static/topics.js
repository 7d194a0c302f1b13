// The topic models, and how a topic looks: the same name and colour on every page.
import { get } from "./api.js";
import { h } from "./dom.js";
import { percent } from "./format.js";

const COLOURS = 12;
export const OTHER = "other";

/** `list` is newest first; `topics` are the active model's. */
export const models = { list: [], topics: [], active: null };
const places = new Map();

export async function loadModels() {
  models.list = (await get("models")).models;
  models.active = models.list.find((model) => model.active);
  models.topics = models.active?.topics ?? [];
  // Oldest first, so that a topic keeps its colour when a newer model adds another.
  for (const model of [...models.list].reverse()) model.topics.forEach(colourName);
}

export function colourName(topic) {
  if (!topic || topic === OTHER) return "--topic-other";
  if (!places.has(topic)) places.set(topic, places.size);
  return `--topic-${places.get(topic) % COLOURS}`;
}

export const tint = (topic) => ({ "--topic": `var(${colourName(topic)})` });

export function title(topic) {
  const words = topic.replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function chip(topic) {
  return h("span.chip", { style: tint(topic), title: topic }, h("bdi", title(topic)));
}

/** A call's leading topic; before anybody has spoken it has none. */
export const leading = (call) => (call.utterances ? call.topic : "");
export const confidence = (call) => (call.utterances ? (call.posteriors[call.topic] ?? 0) : 0);

export function callChip(call) {
  if (call.utterances) return chip(call.topic);
  return h("span.muted", call.final ? "No speech" : "Listening…");
}

/** The active model's topics, then any others, with "other" last. */
export function ordered(extra = []) {
  const all = new Set([...models.topics, ...extra].filter(Boolean));
  return [...all].sort((a, b) => (a === OTHER) - (b === OTHER));
}

export const choices = (extra) => ordered(extra).map((topic) => [topic, title(topic)]);

export const alertTitle = (rule) =>
  rule.phrase ? `“${rule.phrase}”` : `${title(rule.topic)} above ${percent(rule.above)}`;
