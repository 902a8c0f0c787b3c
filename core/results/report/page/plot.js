// Axes, lines, dots and images on a figure's canvas.

const COLOURS = Object.fromEntries(
  ["ink", "muted", "rule", "faint", "plain", "harmonic", "interference", "known", "line"].map(
    (name) => [name, getComputedStyle(document.body).getPropertyValue(`--${name}`)],
  ),
);

/** Evenly spaced stops, from dark to light. */
const SHADES = [[16, 18, 48], [40, 58, 120], [38, 124, 150], [104, 190, 130], [252, 240, 130]];

const PALETTE = Array.from({ length: 256 }, (_, level) => {
  const place = (level / 256) * (SHADES.length - 1);
  const [below, above] = SHADES.slice(Math.floor(place));
  return Uint8Array.of(...below.map((part, i) => part + (above[i] - part) * (place % 1)), 255);
});

function unpacked({ low, step, columns, levels }) {
  return { columns, values: Array.from(atob(levels), (level) => low + step * level.charCodeAt(0)) };
}

function extent(values) {
  const low = values.reduce((least, value) => Math.min(least, value), Infinity);
  return [low, values.reduce((most, value) => Math.max(most, value), -Infinity)];
}

/** An axis that holds the values, with a share of its length to spare at each end. */
function axisFor(label, values, { log = false, spare = 0.06 } = {}) {
  const [low, high] = extent(log ? values.map(Math.log) : values);
  const margin = high > low ? (high - low) * spare : 0.5;
  const [min, max] = [low - margin, high + margin].map((end) => (log ? Math.exp(end) : end));
  return { label, log, min, max };
}

/** An axis of `count` even cells, of which the first and last are centred on the two values. */
function cellAxis(label, [first, last], count) {
  const half = last > first && count > 1 ? (last - first) / (count - 1) / 2 : 0.5;
  return { label, min: first - half, max: last + half };
}

function timeAxisFor(duration) {
  const [unit, seconds] = duration > 2e5 ? ["days", 86400] : ["s", 1];
  return { label: `Time (${unit})`, min: 0, max: duration / seconds };
}

const evenEdges = (min, max, count) =>
  Array.from({ length: count + 1 }, (_, i) => min + ((max - min) * i) / count);

/** The keys for the two ends of an image's scale. */
const shadeKeys = ([darkest, lightest], unit = "") => [
  ["■", `rgb(${SHADES[0]})`, brief(darkest, 2)],
  ["■", `rgb(${SHADES.at(-1)})`, brief(lightest, 2) + unit],
];

function ticksOf({ min, max, log }, most) {
  const ticks = [];
  if (log && max > 8 * min) {
    const multiples = 3 * Math.log10(max / min) <= most ? [1, 2, 5] : [1];
    for (let power = Math.floor(Math.log10(min)); 10 ** power <= max; ++power) {
      ticks.push(...multiples.map((multiple) => multiple * 10 ** power));
    }
    return ticks.filter((tick) => tick >= min && tick <= max);
  }
  const least = (max - min) / most;
  const unit = 10 ** Math.floor(Math.log10(least));
  const step = unit * [1, 2, 5, 10].find((multiple) => multiple * unit >= least);
  for (let i = Math.ceil(min / step); i * step <= max && ticks.length <= most + 2; ++i) {
    ticks.push(i * step);
  }
  return ticks;
}

function tickText(tick, { log }) {
  const text = brief(tick, 10);
  const isLong = log && (tick >= 1e5 || tick < 1e-3);
  return isLong ? Number(text).toExponential().replace("+", "") : text;
}

/** `keys` are [symbol, colour, words]. Shows the canvas, or else the `message` in its place. */
function captionFigure(figure, title, keys, message = []) {
  const legend = keys.map(([symbol, colour, words]) =>
    element("span", {}, element("i", { style: `color: ${colour}` }, symbol), words),
  );
  const [caption, canvas, note] = figure.children;
  caption.replaceChildren(element("b", {}, title), ...legend);
  caption.title = [title, ...keys.map((key) => key[2])].join("; ");
  note.replaceChildren(...message);
  note.hidden = message.length === 0;
  canvas.hidden = !note.hidden;
}

const explainFigure = (figure, title, ...message) => captionFigure(figure, title, [], message);

class Plot {
  /** Clears the figure and draws the axes, which are {label, min, max, log}. */
  constructor(figure, title, keys, xAxis, yAxis) {
    captionFigure(figure, title, keys);
    const canvas = figure.querySelector("canvas");
    const { width, height } = canvas.getBoundingClientRect();
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.role = "img";
    canvas.ariaLabel = `${yAxis.label} against ${xAxis.label}`;
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.box = { left: 54, right: Math.floor(width) - 10, top: 5, bottom: Math.floor(height) - 34 };
    this.x = Plot.scale(xAxis, this.box.left, this.box.right);
    this.y = Plot.scale(yAxis, this.box.bottom, this.box.top);
    this.drawAxes(xAxis, yAxis);
  }

  static scale({ min, max, log }, from, to) {
    const warp = log ? Math.log : (value) => value;
    const slope = (to - from) / (warp(max) - warp(min));
    return (value) => from + (warp(value) - warp(min)) * slope;
  }

  drawAxes(xAxis, yAxis) {
    const { pen } = this;
    const { left, right, top, bottom } = this.box;
    Object.assign(pen, { fillStyle: COLOURS.muted, strokeStyle: COLOURS.faint });
    pen.font = "11px system-ui, sans-serif";
    Object.assign(pen, { textAlign: "center", textBaseline: "middle" });
    pen.strokeRect(left - 0.5, top - 0.5, right - left + 1, bottom - top + 1);
    // An axis may be labelled in a unit of its own.
    const { min, max, log, unit = 1 } = xAxis;
    const labels = ticksOf({ min: min / unit, max: max / unit, log }, Math.max((right - left) / 55, 5));
    for (const tick of labels.map((label) => label * unit)) {
      pen.fillRect(Math.round(this.x(tick) - 0.5), bottom, 1, 4);
      pen.fillText(tickText(tick / unit, xAxis), this.x(tick), bottom + 12);
    }
    pen.textAlign = "right";
    for (const tick of ticksOf(yAxis, Math.min(Math.max((bottom - top) / 20, 5), 8))) {
      pen.fillRect(left - 4, Math.round(this.y(tick) - 0.5), 4, 1);
      pen.fillText(tickText(tick, yAxis), left - 6, this.y(tick), 33);
    }
    Object.assign(pen, { fillStyle: COLOURS.ink, textAlign: "center" });
    pen.fillText(xAxis.label, (left + right) / 2, bottom + 26);
    pen.save();
    pen.rotate(-Math.PI / 2);
    pen.fillText(yAxis.label, -(top + bottom) / 2, 8);
    pen.restore();
    pen.rect(left, top, right - left, bottom - top);
    pen.clip();
  }

  line(points, colour, { width = 1, dashes = [] } = {}) {
    const { pen } = this;
    Object.assign(pen, { strokeStyle: colour, lineWidth: width, lineJoin: "round" });
    pen.setLineDash(dashes);
    pen.beginPath();
    for (const [x, y] of points) pen.lineTo(this.x(x), this.y(y));
    pen.stroke();
    pen.setLineDash([]);
  }

  dot(x, y, radius, colour) {
    this.pen.fillStyle = colour;
    this.pen.beginPath();
    this.pen.arc(this.x(x), this.y(y), radius, 0, 2 * Math.PI);
    this.pen.fill();
  }

  ring(x, y, radius, colour) {
    Object.assign(this.pen, { strokeStyle: colour, lineWidth: 1.5 });
    this.pen.beginPath();
    this.pen.arc(this.x(x), this.y(y), radius, 0, 2 * Math.PI);
    this.pen.stroke();
  }

  /** Draws the rows across each span of x. Row i lies between edges[i] and edges[i + 1]. */
  image({ values, columns }, spans, edges, [darkest, lightest]) {
    const image = new ImageData(columns, edges.length - 1);
    values.forEach((value, i) => {
      const share = Math.min(Math.max((value - darkest) / (lightest - darkest) || 0, 0), 1);
      image.data.set(PALETTE[Math.round(share * 255)], 4 * i);
    });
    const source = element("canvas", { width: image.width, height: image.height });
    source.getContext("2d").putImageData(image, 0, 0);
    this.pen.imageSmoothingEnabled = false;
    for (let row = 0; row < image.height; ++row) {
      const top = Math.floor(this.y(edges[row + 1]));
      const height = Math.ceil(this.y(edges[row])) - top;
      for (const span of spans) {
        const [left, right] = span.map((x) => Math.round(this.x(x)));
        this.pen.drawImage(source, 0, row, columns, 1, left, top, right - left, height);
      }
    }
  }
}
