// The mix of topics over the last 24 hours, as stacked bars.
import { get } from "../api.js";
import { empty, fill, h, problem, setText } from "../dom.js";
import { hour, number, plural, when } from "../format.js";
import { chip, colourName, ordered } from "../topics.js";
import { axis, chart, colour, uPlot } from "./chart.js";

const STEP = 3600;

export function day(request, signal) {
  const [box, tip, note, total] = [
    h("div.plot", { role: "img" }),
    h("div.tip", { hidden: true }),
    h("div.cover"),
    h("span.muted"),
  ];
  const draw = chart(box, signal);
  let buckets = [];
  let turn = 0;

  function explain(plot) {
    const bucket = buckets[plot.cursor.idx];
    const counts = Object.entries(bucket?.calls ?? {}).sort((a, b) => b[1] - a[1]);
    tip.hidden = !counts.length;
    if (tip.hidden) return;
    const lines = counts
      .slice(0, 7)
      .map(([topic, calls]) => h("p", topic ? chip(topic) : "No speech", number(calls)));
    fill(tip, h("b", `From ${when(bucket.start)}`), lines);
    tip.classList.toggle("start", plot.cursor.idx > buckets.length / 2);
  }

  function show() {
    const named = new Set(buckets.flatMap((bucket) => Object.keys(bucket.calls)));
    const topics = [...ordered([...named]), ""].filter((topic) => named.has(topic));
    let heights = buckets.map(() => 0);
    const count = (bucket, topic) => (Object.hasOwn(bucket.calls, topic) ? bucket.calls[topic] : 0);
    const stacked = topics.map(
      (topic) => (heights = heights.map((sum, i) => sum + count(buckets[i], topic))),
    );
    const calls = heights.reduce((sum, height) => sum + height, 0);
    setText(total, plural(calls, "call"));
    box.ariaLabel = `${plural(calls, "call")} in the last 24 hours, by hour and topic`;
    fill(note, !calls && empty("No calls in the last 24 hours."));
    const paths = uPlot.paths.bars({ size: [0.72, 40] });
    const series = topics.map((topic) => ({
      fill: colour(colourName(topic)),
      width: 0,
      paths,
      points: { show: false },
    }));
    const whole = [1, 2, 5]
      .flatMap((first) => [1, 10, 100, 1e3, 1e4, 1e5].map((power) => first * power))
      .sort((a, b) => a - b);
    const options = {
      series: [{}, ...series.reverse()], // the tallest is drawn first
      scales: {
        x: { range: (_, first, last) => [first - STEP / 2, last + STEP / 2] },
        y: { range: (_, __, most) => [0, Math.max(4, (most ?? 0) * 1.05)] },
      },
      axes: [
        axis({
          grid: { show: false },
          size: 26,
          space: 64,
          incrs: [2, 3, 4, 6, 12].map((n) => n * STEP),
          values: (_, ticks) => ticks.map(hour),
        }),
        axis({ size: 46, space: 36, incrs: whole }),
      ],
      cursor: { x: false, y: false, points: { show: false }, drag: { x: false } },
      hooks: { setCursor: [explain] },
    };
    draw(JSON.stringify(topics), options, [
      buckets.map((bucket) => bucket.start),
      ...stacked.reverse(),
    ]);
  }

  async function refresh() {
    const own = ++turn;
    try {
      const mix = await get("mix", request());
      if (own !== turn) return;
      buckets = mix.buckets;
      show();
    } catch (error) {
      fill(note, problem(error));
    }
  }

  return { element: h("div.day", box, tip, note), total, refresh };
}
