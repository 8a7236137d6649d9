// Lines over time, one for each group. The legend gives the values under the pointer, or the latest.

import { html, svg } from "./elements.js";
import { clock } from "./figures.js";

const HEIGHT = 160;
const MARGIN = { left: 58, right: 8, top: 8, bottom: 22 };
const COLOURS = 6;
const LEVELS = 4;
const TIME_TICKS = 5;

function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return [1, 2, 5, 10].find((factor) => factor * power >= least) * power;
}

// A value that is unknown leaves a gap.
function outline(points, x, y) {
  const step = ([time, value], i) => `${points[i - 1]?.[1] == null ? "M" : "L"}${x(time).toFixed(1)} ${y(value).toFixed(1)}`;
  return points.map((point, i) => (point[1] == null ? "" : step(point, i))).join("");
}

function nearest(points, time) {
  return points.reduce((best, point) => (Math.abs(point[0] - time) < Math.abs(best[0] - time) ? point : best));
}

// `member` says which of a point's values it shows, and `least` how far its axis reaches at least.
export function chart(history, { width, seconds, pointer, member, least, spell, spellAxis, label }) {
  const lines = history.groups
    .map(({ name, points }, i) => ({ name, colour: `line${i % COLOURS}`, points: points.map((point) => [point[0], point[member]]) }))
    .filter(({ points }) => points.some(([, value]) => value != null));
  const step = roundStep(Math.max(least, ...lines.flatMap(({ points }) => points.map(([, value]) => value ?? 0))) / LEVELS);
  const [right, floor] = [width - MARGIN.right, HEIGHT - MARGIN.bottom];
  const pixelMs = (seconds * 1000) / (right - MARGIN.left);
  const x = (time) => right - (history.now_ms - time) / pixelMs;
  const y = (value) => floor - (value / (step * LEVELS)) * (floor - MARGIN.top);
  const isPointed = pointer != null && pointer >= MARGIN.left && pointer <= right;
  const time = history.now_ms - (isPointed ? (right - pointer) * pixelMs : 0);

  const levels = Array.from({ length: LEVELS + 1 }, (_, i) => [
    svg("line.grid", { x1: MARGIN.left, x2: right, y1: y(i * step), y2: y(i * step) }),
    svg("text", { x: MARGIN.left - 8, y: y(i * step) + 4, "text-anchor": "end" }, spellAxis(i * step)),
  ]);
  const tickMs = (seconds * 1000) / TIME_TICKS;
  const ticks = Array.from({ length: TIME_TICKS }, (_, i) => (Math.floor(history.now_ms / tickMs) - i) * tickMs)
    .filter((tick) => x(tick) < width - 30)
    .map((tick) => svg("text", { x: x(tick), y: HEIGHT - 4, "text-anchor": "middle" }, clock(tick)));
  const legend = lines.map(({ name, colour, points }) => {
    const value = nearest(points, time)[1];
    return html(`span.key.${colour}`, name, " ", html("b", value == null ? "unknown" : spell(value)));
  });
  return [
    svg(
      "svg",
      { viewBox: `0 0 ${width} ${HEIGHT}`, role: "img", "aria-label": label },
      levels,
      ticks,
      lines.map(({ colour, points }) => svg(`path.${colour}`, { d: outline(points, x, y) })),
      isPointed && svg("line.pointer", { x1: pointer, x2: pointer, y1: MARGIN.top, y2: floor }),
    ),
    html("div.legend", legend, isPointed && html("span.faint", `at ${clock(time)}`)),
  ];
}
