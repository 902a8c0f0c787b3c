// The two plots of the whole search, which share their period axis.

const peakOf = ([period, snr, dm, accel, ducy]) => ({ period, snr, dm, accel, ducy });
const allPeaks = report.peaks.map(peakOf);

const periodAxis = axisFor(
  `Period (${periodUnit.name})`,
  [...report.ranges.flatMap((range) => range.periods), ...report.candidates.map((c) => c.period)],
  { log: true, spare: 0.015 },
);
periodAxis.unit = periodUnit.seconds;

/** DM goes up the overview, unless only one was searched. */
function overviewQuantity() {
  const { dms } = report.observation;
  if (dms.count > 1) {
    return { name: "DM", label: "DM (pc/cm³)", of: (c) => c.dm, ends: [dms.min, dms.max] };
  }
  if (hasAccels) {
    const ends = report.ranges.flatMap((range) => range.accels);
    return { name: "acceleration", label: "Accel. (m/s²)", of: (c) => c.accel, ends };
  }
  const ends = [0, 20, ...report.ranges.map((range) => 100 * range.ducys[1])];
  return { name: "duty cycle", label: "Duty cycle (%)", of: (c) => 100 * c.ducy, ends };
}

const dotRadius = (snr) => Math.min(1.5 + 1.3 * Math.log2(Math.max(snr / 5, 1)), 9);

/** A click picks the nearest of the rows, whose x and y `place` gives. */
function pickOnClick(plot, rows, place, onSelect) {
  plot.canvas.onclick = ({ offsetX, offsetY }) => {
    const distances = rows.map(place).map(([x, y]) => Math.hypot(plot.x(x) - offsetX, plot.y(y) - offsetY));
    const [least] = extent(distances);
    if (least < 20) onSelect(rows[distances.indexOf(least)]);
  };
}

function drawOverview(listed, onSelect) {
  const { name, label, of, ends } = overviewQuantity();
  const colourName = (candidate) => {
    const flag = flagsOf(candidate).at(-1) ?? "plain";
    const alike = { transient: "interference", echo: "harmonic", noise: "harmonic" };
    if (flag === "undispersed") return flagsOf(candidate).length > 1 ? "harmonic" : "plain";
    return alike[flag] ?? flag;
  };
  const present = new Set(report.candidates.map(colourName));
  const keys = ["plain", "known", "harmonic", "interference"]
    .filter((kind) => present.has(kind))
    .map((kind) => ["●", COLOURS[kind], kind === "plain" ? "unflagged" : kind]);
  const axis = axisFor(label, [...ends, ...report.candidates.map(of)], { spare: 0.09 });
  keys.push(["▪", COLOURS.faint, "peaks"]);
  const plot = new Plot(byId("overview"), `Period and ${name}`, keys, periodAxis, axis);
  plot.pen.fillStyle = COLOURS.faint;
  for (const peak of allPeaks) {
    plot.pen.fillRect(plot.x(peak.period) - 0.75, plot.y(of(peak)) - 0.75, 1.5, 1.5);
  }
  // Pulsars go on top, and stand out.
  const isMinor = (c) => ["harmonic", "interference"].includes(colourName(c));
  for (const c of [...listed].sort((a, b) => isMinor(b) - isMinor(a) || b.rank - a.rank)) {
    plot.pen.globalAlpha = isMinor(c) ? 0.45 : 0.9;
    plot.dot(c.period, of(c), dotRadius(c.snr), COLOURS[colourName(c)]);
  }
  pickOnClick(plot, listed, (c) => [c.period, of(c)], onSelect);
  return plot;
}

function drawPeriodogram(listed, onSelect) {
  const { dm, accel, trials } = report.periodogram;
  const points = report.periodogram.points.filter((point) => !point.includes(null));
  const peaks = report.periodogram.peaks.map(peakOf);
  const ranges = new Set(points.map((point) => point[3]));
  // Where no periods were kept, all that is known of the threshold is its least value.
  const lowest = Number(report.settings.match(/^threshold\.snr_min: ([\d.].*)/m)?.[1] ?? 7);
  const thinned = points.length < trials ? `${grouped(points.length)} of ` : "";
  const keys = points.length > 0
    ? [["━", COLOURS.faint, thinned + counted(trials, "period")], ["━", COLOURS.line, "threshold"]]
    : [["┅", COLOURS.line, "least threshold"]];
  keys.push(["●", COLOURS.plain, points.length > 0 ? "peaks" : "peaks (all S/N: --periodogram)"]);

  const heights = [0, lowest, ...points.flatMap((p) => p.slice(1, 3)), ...peaks.map((p) => p.snr)];
  // A bright pulsar would flatten the noise and the threshold on a linear axis.
  const log = extent(heights)[1] > 40;
  const floored = (snr) => Math.max(snr, log ? 2 : 0);
  const axis = axisFor("S/N", heights.map(floored), { log });
  const where =
    [dm !== null && `DM ${brief(dm)}`, hasAccels && `${brief(accel)} m/s²`].filter(Boolean);
  const title = where.length > 0 ? `Periodogram at ${where.join(", ")}` : "Periodogram";
  const plot = new Plot(byId("periodogram"), title, keys, periodAxis, axis);

  for (const { period, snr } of peaks) plot.line([[period, axis.min], [period, snr]], COLOURS.rule);
  if (ranges.size < report.ranges.length) {
    const ends = [periodAxis.min, periodAxis.max].map((period) => [period, lowest]);
    plot.line(ends, COLOURS.line, { dashes: [3, 3] });
  }
  for (const range of ranges) {
    const own = points.filter((point) => point[3] === range);
    plot.line(own.map(([period, snr]) => [period, floored(snr)]), COLOURS.faint);
    plot.line(own.map(([period, , threshold]) => [period, floored(threshold)]), COLOURS.line);
  }
  for (const peak of peaks) plot.dot(peak.period, peak.snr, 1.7, COLOURS.plain);
  pickOnClick(plot, listed, (c) => [c.period, c.snr], onSelect);
  return plot;
}

/** Returns a function that points out a candidate in both plots without drawing them again. */
function drawOverviews(listed, onSelect) {
  const overview = drawOverview(listed, onSelect);
  const periodogram = !report.isShortlist && drawPeriodogram(listed, onSelect);
  const place = (cursor, plot, period, top) => {
    cursor.style.left = `${plot.x(period)}px`;
    cursor.style.top = `${plot.canvas.offsetTop + top}px`;
  };
  return (candidate) => {
    byId("ring").hidden = !candidate;
    byId("rule").hidden = !candidate || !periodogram;
    if (!periodogram) drawSky(candidate);
    if (!candidate) return;
    place(byId("ring"), overview, candidate.period, overview.y(overviewQuantity().of(candidate)));
    if (periodogram) place(byId("rule"), periodogram, candidate.period, periodogram.box.top);
  };
}
