// What only a short list has: the sky, and rows whose details are loaded when they are shown.

const askedParts = new Set();

// deno-lint-ignore no-unused-vars -- the files beside the page call it
function addDetails(rows) {
  for (const { rank, period, ...details } of rows) {
    const row = report.candidates[rank - 1];
    if (row?.period === period) Object.assign(row, details, { part: undefined, mark: row.mark });
  }
}

/** The next rows' too, so that stepping through the list does not wait. */
function loadDetails(candidates) {
  for (const { part } of candidates) {
    if (part === undefined || askedParts.has(part)) continue;
    askedParts.add(part);
    const src = `${encodeURIComponent(report.dataFolder)}/${part}.js`;
    const onerror = () => addNotice(`The folds are missing: keep ${report.dataFolder} beside this page.`);
    document.head.append(element("script", { src, onload: draw, onerror }));
  }
}

const allBeams = report.members
  .map(([name, mjd, ra, dec, beam]) => ({ name, mjd, ra, dec, beam }))
  .filter((beam) => beam.ra !== null);

/** Degrees east and north of a candidate. */
function offsetFrom({ ra, dec }, beam) {
  const east = ((beam.ra - ra + 540) % 360) - 180;
  return [east * Math.cos((dec * Math.PI) / 180), beam.dec - dec];
}

/** The beams around the candidate, or the whole survey if it was seen far and wide. */
function drawSky(candidate) {
  const figure = byId("periodogram");
  if (!candidate || candidate.ra === null) return explainFigure(figure, "Sky", "No position.");
  const names = new Set((candidate.seen_in ?? candidate.observation).split("; "));
  const places = allBeams.map((beam) => {
    const [east, north] = offsetFrom(candidate, beam);
    return { east, north, far: Math.max(Math.abs(east), Math.abs(north)), seen: names.has(beam.name) };
  });
  const nearest = Float64Array.from(places, (place) => place.far).sort();
  const seen = places.filter((place) => place.seen);
  const reach = 2 * Math.max(nearest[Math.min(nearest.length, 7) - 1], extent(seen.map((p) => p.far))[1], 0.01);
  const { width, height } = figure.getBoundingClientRect();
  const wide = reach * Math.max((width - 64) / Math.max(height - 60, 1), 1);
  const keys = [["●", COLOURS.plain, "seen"], ["●", COLOURS.faint, "not seen"], ["●", COLOURS.line, "best position"]];
  const plot = new Plot(
    figure, "Beams on the sky", keys,
    { label: "Degrees west", min: -wide, max: wide }, { label: "Degrees north", min: -reach, max: reach },
  );
  const shown = places.filter((place) => place.far < wide);
  const radius = shown.length > 300 ? 1.5 : 6;
  for (const place of shown) plot.dot(-place.east, place.north, radius, COLOURS.faint);
  for (const place of seen) plot.dot(-place.east, place.north, Math.max(radius, 3), COLOURS.plain);
  plot.dot(0, 0, 2.5, COLOURS.line);
}

function seenText({ seen_in: seenIn, sightings, beam, mjd, ra, dec }) {
  const best = [
    beam !== null && `beam ${beam}`,
    mjd !== null && `MJD ${mjd.toFixed(4)}`,
    ra !== null && [ra / 15, dec].map(sexagesimal).join(" "),
  ].filter(Boolean);
  return `${counted(sightings, "sighting")}: ${seenIn}${best.length > 0 ? `. Best: ${best.join(", ")}` : ""}`;
}
