// How a candidate's S/N depends on DM, period, time and turn.

function drawDmCurve({ refined, snrByDm, dm }) {
  const folded = refined?.snrByDm ?? [];
  const points = [...folded, ...snrByDm];
  const keys = [
    folded.length > 0 && ["━", COLOURS.ink, "folded"],
    snrByDm.length > 0 && ["●", COLOURS.plain, "search"],
  ].filter(Boolean);
  const dmAxis = axisFor("DM (pc/cm³)", points.map((point) => point[0]), { spare: 0.03 });
  const snrAxis = axisFor("S/N", [0, ...points.map((point) => point[1])]);
  const plot = new Plot(byId("dm-curve"), "S/N and DM", keys, dmAxis, snrAxis);
  const best = refined?.dm.value ?? dm;
  plot.line([[best, snrAxis.min], [best, snrAxis.max]], COLOURS.muted, { dashes: [2, 3] });
  plot.line(folded, COLOURS.ink, { width: 1.3 });
  for (const [x, y] of snrByDm) plot.dot(x, y, 2, COLOURS.plain);
}

/** Periods are measured from the refined one, in a unit that keeps the numbers short. */
function offsetAxis(offsets, columns) {
  const units = [["s", 1], ["ms", 1e3], ["µs", 1e6], ["ns", 1e9]];
  const [unit, scale] = units.find(([, factor]) => offsets[1] * factor >= 0.5) ?? units.at(-1);
  return cellAxis(`Period − refined (${unit})`, offsets.map((offset) => offset * scale), columns);
}

function drawSnrGrid({ refined }) {
  const { snrs, offsets, dms } = refined.snrGrid;
  const grid = unpacked(snrs);
  const periodAxis = offsetAxis(offsets, grid.columns);
  const { min, max } = periodAxis;
  if (!dms) {
    const snrAxis = axisFor("S/N", [0, ...grid.values]);
    const plot = new Plot(byId("snr-grid"), "S/N and period", [], periodAxis, snrAxis);
    const offsetAt = (i) => min + ((max - min) * (i + 0.5)) / grid.columns;
    plot.line([[0, snrAxis.min], [0, snrAxis.max]], COLOURS.muted, { dashes: [2, 3] });
    plot.line(grid.values.map((snr, i) => [offsetAt(i), snr]), COLOURS.ink, { width: 1.3 });
    return;
  }
  const rows = grid.values.length / grid.columns;
  const dmAxis = cellAxis("DM (pc/cm³)", dms, rows);
  const scale = extent(grid.values);
  const keys = shadeKeys(scale);
  const plot = new Plot(byId("snr-grid"), "S/N, period and DM", keys, periodAxis, dmAxis);
  plot.image(grid, [[min, max]], evenEdges(dmAxis.min, dmAxis.max, rows), scale);
  plot.dot(0, refined.dm.value, 2, COLOURS.line);
}

function drawGrowth({ refined: { growth }, span }) {
  const timeAxis = timeAxisFor(span);
  const [measured, steady] = [growth.measured, growth.steady].map((packed) =>
    [0, ...unpacked(packed).values]);
  const points = (snrs) => snrs.map((snr, i) => [(timeAxis.max * i) / (snrs.length - 1), snr]);
  const snrAxis = axisFor("S/N so far", [...measured, ...steady]);
  const keys = [["┅", COLOURS.line, "steady source"]];
  const plot = new Plot(byId("growth"), "S/N and time", keys, timeAxis, snrAxis);
  plot.line(points(steady), COLOURS.line, { width: 1.3, dashes: [4, 3] });
  plot.line(points(measured), COLOURS.ink, { width: 1.3 });
}

function drawPulses({ refined: { pulses: { snrs, turns, turnsEach } } }) {
  const threshold = report.singlePulseSnr;
  const keys = [["┅", COLOURS.line, `S/N ${threshold}`]];
  if (turnsEach > 1) keys.push(["●", COLOURS.muted, `best of ${grouped(Math.round(turnsEach))}`]);
  const turnAxis = { label: "Turn", min: 0.5, max: turns + 0.5 };
  const snrAxis = axisFor("S/N", [0, threshold + 1, ...snrs.filter((snr) => snr !== null)]);
  const plot = new Plot(byId("pulses"), "Single pulses", keys, turnAxis, snrAxis);
  const level = (snr) => [[turnAxis.min, snr], [turnAxis.max, snr]];
  plot.line(level(0), COLOURS.faint);
  plot.line(level(threshold), COLOURS.line, { dashes: [4, 3] });
  snrs.forEach((snr, i) => {
    if (snr === null) return;
    const turn = 0.5 + (i * turnsEach + Math.min((i + 1) * turnsEach, turns)) / 2;
    if (snr >= threshold) plot.dot(turn, snr, 2.2, COLOURS.plain);
    else plot.dot(turn, snr, snrs.length > 64 ? 1.1 : 1.8, COLOURS.muted);
  });
}
