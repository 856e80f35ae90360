// Line charts over the center's samples, with a line for each server.

import type { Sample } from "./api.js";
import { byId, el, svg } from "./dom.js";
import { clock, colourOf, figure } from "./format.js";

interface Measure {
  key: "players" | "requests" | "busy" | "response";
  title: string;
  unit: string;
  /** Whether the headline adds the servers up, or shows the worst. */
  adds: boolean;
}

const measures: Measure[] = [
  { key: "players", title: "Players", unit: "", adds: true },
  { key: "requests", title: "Requests per second", unit: "", adds: true },
  { key: "busy", title: "User layer busy", unit: "%", adds: false },
  { key: "response", title: "Response time", unit: " ms", adds: false },
];

const margin = { left: 36, right: 4, top: 8, bottom: 18 };
const shortestSpanMs = 30_000;
// Samples further apart than this were not taken by one run of the center.
const longestGapMs = 7000;

/** The least round number that is not below n, and whose half is whole. */
function ceiling(n: number): number {
  const power = 10 ** Math.floor(Math.log10(Math.max(n, 2)));
  return Math.max(2, [1, 2, 4, 6, 8, 10].find((step) => step * power >= n)! * power);
}

class Chart {
  private readonly headline = el("b");
  private readonly plot = el("div", "plot");
  private readonly tip = el("div", "tip");
  private samples: Sample[] = [];
  private xOf = (_at: number) => 0;

  constructor(private readonly measure: Measure) {
    const panel = el("section", "panel chart", el("h2", "", measure.title, this.headline), this.plot, this.tip);
    panel.id = `chart-${measure.key}`;
    byId("charts").append(panel);
    this.plot.onpointermove = (event) => this.point(event.clientX - this.plot.getBoundingClientRect().left);
    this.plot.onpointerleave = () => this.tip.replaceChildren();
    new ResizeObserver(() => this.draw(this.samples)).observe(this.plot);
  }

  private values(sample: Sample): number[] {
    return Object.values(sample.servers).flatMap((point) => point[this.measure.key] ?? []);
  }

  draw(samples: Sample[]): void {
    this.samples = samples;
    const [first, last] = [samples[0], samples.at(-1)];
    if (!first || !last) return;
    const now = this.values(last);
    const headline = this.measure.adds ? now.reduce((a, b) => a + b, 0) : Math.max(...now);
    this.headline.textContent = now.length === 0 ? "–" : figure(headline) + this.measure.unit;

    const { clientWidth: width, clientHeight: height } = this.plot;
    const [right, bottom] = [width - margin.right, height - margin.bottom];
    const start = Math.min(first.at, last.at - shortestSpanMs);
    const top = ceiling(Math.max(...samples.map((sample) => Math.max(0, ...this.values(sample)))));
    const yOf = (value: number) => bottom - (value / top) * (bottom - margin.top);
    this.xOf = (at) => margin.left + ((at - start) / (last.at - start)) * (right - margin.left);

    const picture = svg("svg", { width, height, role: "img", "aria-label": this.measure.title });
    for (const value of [0, top / 2, top]) {
      picture.append(
        svg("line", { x1: margin.left, x2: right, y1: yOf(value), y2: yOf(value) }),
        svg("text", { x: margin.left - 6, y: yOf(value) + 4, "text-anchor": "end" }, figure(value)),
      );
    }
    picture.append(
      svg("text", { x: margin.left, y: height - 2 }, clock(start)),
      svg("text", { x: right, y: height - 2, "text-anchor": "end" }, clock(last.at)),
    );
    for (const id of new Set(samples.flatMap((sample) => Object.keys(sample.servers)))) {
      picture.append(svg("path", { d: this.line(id, yOf), stroke: colourOf(id) }));
    }
    this.plot.replaceChildren(picture);
  }

  /** A server's path, with gaps where it did not answer. */
  private line(server: string, yOf: (value: number) => number): string {
    let path = "";
    let drawnAt: number | undefined;
    for (const { at, servers } of this.samples) {
      const value = servers[server]?.[this.measure.key] ?? null;
      if (value !== null) {
        const place = `${this.xOf(at).toFixed(1)} ${yOf(value).toFixed(1)}`;
        path += drawnAt !== undefined && at - drawnAt < longestGapMs ? `L${place}` : `M${place}h0`;
      }
      drawnAt = value === null ? undefined : at;
    }
    return path;
  }

  /** Shows the figures of the sample that is nearest to the pointer. */
  private point(x: number): void {
    const distance = (sample: Sample) => Math.abs(this.xOf(sample.at) - x);
    const nearest = this.samples.toSorted((a, b) => distance(a) - distance(b))[0];
    if (!nearest) return;
    const lines = Object.entries(nearest.servers).map(([id, point]) => {
      const value = point[this.measure.key];
      const line = el("div", "", `${id}  ${value === null ? "–" : figure(value) + this.measure.unit}`);
      line.style.color = colourOf(id);
      return line;
    });
    this.tip.classList.toggle("left", x > this.plot.clientWidth / 2);
    this.tip.replaceChildren(el("div", "quiet", clock(nearest.at)), ...lines);
  }
}

const charts = measures.map((measure) => new Chart(measure));

export function drawCharts(samples: Sample[]): void {
  for (const chart of charts) chart.draw(samples);
}
