// A candidate's folds: its profile, and phase against time and against frequency.

const PHASE_AXIS = { label: "Phase (turns)", min: 0, max: 2 };
const THINNEST_STRIPE = 2; // pixels

/** It has the S/N of all the rows, so it can afford twice their bins. */
function drawProfile({ refined }, binning) {
  const { choices, count } = binning.bins;
  const bins = choices[Math.max(choices.indexOf(count) - 1, 0)];
  const [profile, model] = [refined.profile, refined.model].map((packed) =>
    joinBins(unpacked(packed).values, bins, refined.phase));
  const turns = ({ values, start }, offsets) =>
    [...values, ...values, ...values].flatMap((value, i) =>
      offsets.map((part) => [start - 1 + (i + part) / bins, value]));
  const keys = [["━", COLOURS.ink, `${bins} bins`], ["━", COLOURS.line, "template"]];
  const axis = axisFor("Intensity (σ)", [...profile.values, ...model.values]);
  const plot = new Plot(byId("profile"), "Profile", keys, PHASE_AXIS, axis);
  plot.line(turns(profile, [0, 1]), COLOURS.ink);
  plot.line(turns(model, [0.5]), COLOURS.line, { width: 1.3 });
}

/** The stored rows, between their edges, as `count` rows of `bins`. */
function binnedPlane(refined, packed, storedEdges, count, bins) {
  const { rows, edges } = joinRows(rowsOf(unpacked(packed)), storedEdges, count);
  const joined = rows.map((row) => joinBins(row, bins, refined.phase));
  const steady = joinBins(unpacked(refined.model).values, bins, refined.phase).peak;
  return {
    values: joined.flatMap((row) => row.values),
    columns: bins,
    start: joined[0].start,
    edges,
    expected: steady / Math.sqrt(count),
  };
}

/** Each bin takes the greatest of the `run` that start at it, so that a thin stripe still shows. */
function widened({ values, columns, start }, run) {
  const widen = (row) =>
    row.map((_, i) => Math.max(...Array.from({ length: run }, (_, k) => row[(i + k) % columns])));
  const wide = rowsOf({ values, columns }).flatMap(widen);
  return { values: wide, columns, start: start + (run - 1) / 2 / columns };
}

/** The scale follows the pulse and not the brightest cell, which may be interference. */
function drawPlane(figure, title, label, plane) {
  const { values, columns, edges, expected } = plane;
  const scale = [0, Math.max(Math.min(extent(values)[1], 1.3 * expected), 3.5)];
  const axis = { label, min: edges[0], max: edges.at(-1) };
  const plot = new Plot(figure, title, shadeKeys(scale, " σ"), PHASE_AXIS, axis);
  const binWidth = Math.max(plot.x(1) - plot.x(0), 1) / columns;
  const shown = widened(plane, Math.ceil(THINNEST_STRIPE / binWidth));
  const turns = [-1, 0, 1].map((turn) => [shown.start + turn, shown.start + turn + 1]);
  plot.image(shown, turns, edges, scale);
}

function drawTimePhase({ refined, span }, { times, bins }) {
  const { label, max } = report.isStack
    ? { label: "Epoch", max: report.members.length }
    : timeAxisFor(span);
  const edges = evenEdges(0, max, times.choices[0]);
  const plane = binnedPlane(refined, refined.timePhase, edges, times.count, bins.count);
  drawPlane(byId("time-phase"), report.isStack ? "Epochs, each centred" : "Time and phase", label, plane);
}

function drawFrequencyPhase({ refined }, { bands, bins }) {
  // Sub-bands need not be evenly spaced.
  const { subbands, frequencyPhase } = refined;
  const inner = subbands.slice(1).map((centre, i) => (centre + subbands[i]) / 2);
  const lowest = 2 * subbands[0] - (inner[0] ?? subbands[0] + 0.5);
  const highest = 2 * subbands.at(-1) - (inner.at(-1) ?? lowest);
  const edges = [lowest, ...inner, highest];
  const plane = binnedPlane(refined, frequencyPhase, edges, bands.count, bins.count);
  drawPlane(byId("frequency-phase"), "Frequency and phase", "Frequency (MHz)", plane);
}
