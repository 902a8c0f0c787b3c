// The bursts' screen: their list, DM against time, and one burst's numbers and plots.

const burstKinds = {
  All: () => true,
  Unflagged: (b) => !b.flags,
  Flagged: (b) => b.flags,
};
let listedBursts = [];
let shownBurst;

const burstTags = (burst) =>
  flagsOf(burst).map((flag) => element("span", { className: `tag ${flag}` }, flag));

function burstColour(burst) {
  const [flag] = flagsOf(burst);
  const names = { pulsar: "known", noise: "faint", undispersed: "interference" };
  return COLOURS[names[flag] ?? flag ?? (burst.candidate ? "known" : "plain")];
}

const BURST_COLUMNS = [
  ["#", 42, (b) => b.rank],
  ["Time (s)", 84, (b) => b.time.toFixed(4)],
  ["DM", 60, (b) => b.dm.toFixed(1)],
  ["S/N", 50, (b) => b.snr.toFixed(1)],
  ["Width (ms)", 90, (b) => brief(1e3 * b.width, 3)],
  report.isShortlist && ["Seen", 44, (b) => b.sightings],
  ["Source", 56, (b) => (b.candidate ? `#${b.candidate}` : "")],
].filter(Boolean);

function drawBurstTable() {
  const rows = listedBursts.map((burst) => {
    burst.row = element(
      "tr", { className: burst.flags, onclick: () => showBurst(burst) },
      ...BURST_COLUMNS.map(([, , text]) => element("td", {}, text(burst))),
      element("td", { className: "words" }, ...burstTags(burst)),
    );
    return burst.row;
  });
  byId("burst-table").tBodies[0].replaceChildren(...rows);
  byId("burst-count").textContent = `${grouped(rows.length)} of ${grouped(report.burstCount)}`;
}

function drawDmAgainstTime() {
  const { samples, tsamp, dms } = report.observation;
  const times = [0, samples * tsamp, ...report.bursts.map((b) => b.time)];
  const ends = [0, dms.max ?? 0, ...report.bursts.map((b) => b.dm)];
  const keys = [["plain", "unflagged"], ["known", "of a candidate"], ["interference", "interference"], ["faint", "noise"]];
  const plot = new Plot(
    byId("dm-against-time"), "DM and time", keys.map(([colour, words]) => ["●", COLOURS[colour], words]),
    axisFor("Time (s)", times, { spare: 0.015 }), axisFor("DM (pc/cm³)", ends),
  );
  for (const burst of [...listedBursts].reverse()) {
    plot.dot(burst.time, burst.dm, dotRadius(burst.snr), burstColour(burst));
  }
  if (shownBurst) plot.ring(shownBurst.time, shownBurst.dm, 11, COLOURS.ink);
  pickOnClick(plot, listedBursts, (b) => [b.time, b.dm], showBurst);
}

function burstNumbers(burst) {
  const fitted = (key, scale) => measuredText({ value: burst[key], error: burst[`${key}_err`] }, scale);
  return [
    ["Time (s)", fitted("time"), "in the highest channel"],
    burst.mjd !== null && ["MJD", burst.mjd.toFixed(9), "likewise"],
    ["DM (pc/cm³)", fitted("dm"), burst.dm_err === null ? "as searched" : "fitted"],
    ["Width (ms)", fitted("width", 1e3), "FWHM"],
    ["S/N", burst.snr.toFixed(1), burst.freq_min === null ? "" : `${spanText(burst.freq_min, burst.freq_max, 5)} MHz`],
  ].filter(Boolean);
}

function drawBurstViews(burst) {
  const [profile, spectrum, plane] = ["burst-profile", "burst-spectrum", "burst-plane"].map(byId);
  spectrum.hidden = plane.hidden = !burst.spectrum;
  if (!burst.profile) return explainFigure(profile, "Profile", "These results have no view of it.");

  const { values, columns } = unpacked(burst.profile);
  const { name, seconds } = readableUnit(burst.step);
  const half = (burst.step * columns) / 2 / seconds;
  const times = { label: `Time from the burst (${name})`, min: -half, max: half };
  const edges = evenEdges(-half, half, columns);
  new Plot(profile, "Profile", [], times, axisFor("Intensity (σ)", values))
    .line(values.flatMap((value, i) => [[edges[i], value], [edges[i + 1], value]]), COLOURS.ink);
  if (!burst.spectrum) return;

  const drawImage = (figure, title, packed, axis, unit) => {
    const image = unpacked(packed);
    const scale = [0, Math.max(extent(image.values)[1], 3.5)];
    const rows = evenEdges(axis.min, axis.max, image.values.length / columns);
    new Plot(figure, title, shadeKeys(scale, unit), times, axis).image(image, [[-half, half]], rows, scale);
  };
  const [min, max] = burst.band;
  drawImage(spectrum, "Dedispersed spectrum", burst.spectrum, { label: "Frequency (MHz)", min, max }, " σ");
  const reach = (burst.dmStep * unpacked(burst.dm_time).values.length) / columns / 2;
  const dms = { label: "DM (pc/cm³)", min: burst.dm - reach, max: burst.dm + reach };
  drawImage(plane, "S/N by DM and time", burst.dm_time, dms, "");
}

function drawBurst(burst) {
  byId("burst-name").textContent = `Burst ${burst.rank}`;
  const labels = burstTags(burst);
  if (burst.reason) labels[0].append(`: ${burst.reason}`);
  const source = report.candidates.find((c) => c.rank === burst.candidate);
  if (source) {
    const onclick = () => showScreen("candidates", source);
    labels.push(element("button", { className: "tag known", onclick }, `of candidate ${source.rank}`));
  }
  byId("burst-flags").replaceChildren(...labels);
  byId("burst-numbers").replaceChildren(...burstNumbers(burst).map(numberEntry));
  byId("burst-seen").hidden = !report.isShortlist;
  if (report.isShortlist) byId("burst-seen").textContent = `${counted(burst.sightings, "sighting")}: ${burst.seen_in}`;
  byId("previous-burst").disabled = burst === listedBursts[0];
  byId("next-burst").disabled = burst === listedBursts.at(-1);
  drawBurstViews(burst);
}

function showBurst(burst) {
  shownBurst = burst;
  for (const one of listedBursts) one.row.ariaSelected = one === burst;
  burst?.row.scrollIntoView({ block: "nearest" });
  byId("burst").hidden = !burst;
  byId("no-burst").hidden = Boolean(burst);
  drawDmAgainstTime();
  if (burst) drawBurst(burst);
}

function stepBursts(rows) {
  const place = listedBursts.indexOf(shownBurst) + rows;
  showBurst(listedBursts[Math.min(Math.max(place, 0), listedBursts.length - 1)]);
}

function listBursts() {
  listedBursts = report.bursts.filter(burstKinds[byId("burst-kind").value]);
  drawBurstTable();
  showBurst(listedBursts.includes(shownBurst) ? shownBurst : listedBursts[0]);
}

function buildBurstScreen() {
  byId("burst-kind").append(...Object.keys(burstKinds).map((kind) => new Option(kind)));
  byId("burst-kind").onchange = listBursts;
  byId("burst-table").tHead.rows[0].append(
    ...BURST_COLUMNS.map(([title, width]) => element("th", { style: `width: ${width}px` }, title)),
    element("th", { className: "words" }, "Flags"),
  );
  byId("previous-burst").onclick = () => stepBursts(-1);
  byId("next-burst").onclick = () => stepBursts(1);
  byId("show-bursts").append(` (${grouped(report.unflaggedBurstCount)})`);
}
