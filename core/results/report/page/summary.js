// What was observed, searched, flagged and skipped.

const notices = new Set();

function addNotice(text) {
  byId("notice").textContent = [...notices.add(text)].join(" ");
  byId("notice").hidden = false;
}

/** Rows are [name, value]; those without a value are left out. */
function fillList(list, rows) {
  for (const [name, value] of rows.filter((row) => row[1])) {
    list.append(element("dt", {}, name), element("dd", {}, value));
  }
}

/** One a line. Long lists are cut short before they reach the page. */
function linesText(lines, total) {
  const rest = total > lines.length ? `\nand ${grouped(total - lines.length)} more` : "";
  return lines.join("\n") + rest;
}

function rangeText({ periods, bins, ducys, accels, accelCount, motionCount, folds }) {
  const parts = [`${spanText(...periods)} s`, `${spanText(...bins)} bins`];
  if (ducys[1] > 0) parts.push(`boxcars of ${spanText(100 * ducys[0], 100 * ducys[1], 2)}%`);
  if (accelCount > 1 || accels[0] !== 0) {
    parts.push(`${counted(accelCount, "acceleration")}, ${spanText(...accels)} m/s²`);
  }
  if (motionCount > accelCount) parts.push(counted(motionCount, "motion"));
  return [...parts, counted(folds, "fold")].join("; ");
}

const epochText = ([name, mjd]) => (mjd === null ? name : `${name}, MJD ${mjd.toFixed(4)}`);

function flaggedText({ share, channels, blocks }) {
  const part = ([some, all], noun) => `${grouped(some)} of ${counted(all, noun)}`;
  const samples = `${brief(100 * share, 3)}% of samples`;
  return [samples, part(channels, "channel"), part(blocks, "time block")].join("; ");
}

const suppressedText = () =>
  report.suppressedModes > 0 &&
  `undispersed interference was taken out in ${counted(report.suppressedModes, "spectral shape")}`;

function removedLinesText() {
  const kinds = [[report.lineCount, "named line"], [report.foundLineCount, "found line"]];
  return kinds.filter(([count]) => count > 0).map((kind) => counted(...kind)).join(" and ");
}

/** What stands in a candidate's place when there is none. */
function emptySearchNotes() {
  const coverage = report.coverage.replace("m/s^2", "m/s²");
  const sentences = [
    coverage && `Searched ${coverage}.`,
    report.conditioning && `Conditioning ${report.conditioning}.`,
    suppressedText() && `Before the search, ${suppressedText()}.`,
  ];
  const notes = sentences.filter(Boolean).map((sentence) => element("p", {}, sentence));
  return ["No candidates: nothing rose above the threshold.", ...notes];
}

function drawListSummary() {
  byId("title").textContent = "Short list";
  document.title = "Short list – pleat";
  byId("observation").textContent = counted(report.members.length, "observation");
  fillList(byId("observed"), [
    ["Observations", linesText(report.members.slice(0, 200).map(epochText), report.members.length)],
    ["Skipped", linesText(report.skipped.map(({ reason }) => reason), report.skippedCount)],
  ]);
  fillList(byId("searched"), [["Made by", `pleat ${report.version}`]]);
  byId("cleaning").hidden = true;
}

const tallyText = () =>
  `${counted(report.candidateCount, "candidate")}, ${grouped(report.unflaggedCount)} unflagged`;

function drawSearchSummary() {
  const { source, telescope, format, mjd, samples, tsamp, band, position } = report.observation;
  const { dms, frames, files, fileCount } = report.observation;
  const fileName = files[0]?.split("/").at(-1) ?? "";
  const duration = `${brief(samples * tsamp, 5)} s`;
  const bandText = band && `${spanText(band.lowest, band.highest, 6)} MHz`;
  const dmText = dms.count > 0 && spanText(dms.min, dms.max, 6);
  const frame = frames.length === 1 ? frameText(frames[0]) : "frames differ between files";
  byId("title").textContent = source || fileName;
  document.title = `${source || fileName} – pleat`;
  byId("observation").textContent = [
    fileCount > 1 ? counted(fileCount, "file") : source && fileName,
    telescope,
    mjd !== null && `MJD ${mjd.toFixed(4)}`,
    duration,
    bandText,
    dmText && `DM ${dmText}`,
    report.flagged && `${brief(100 * report.flagged.share, 2)}% of data flagged`,
  ].filter(Boolean).join("  ·  ");

  fillList(byId("observed"), [
    ["Source", source],
    ["RA, Dec (J2000)", position && [position.ra / 15, position.dec].map(sexagesimal).join(", ")],
    ["Telescope", telescope],
    ["Start (MJD)", mjd !== null && mjd.toFixed(9)],
    ["Length", `${duration}: ${counted(samples, "sample")} of ${brief(tsamp, 6)} s`],
    ["Band", band && `${bandText}, ${counted(band.channels, "channel")}`],
    ["Periods", frame + (report.observation.followed ? ", with the known motion taken out" : "")],
    ["Epochs", report.isStack && report.members.map(epochText).join("\n")],
    ["Format", format],
    ["Files", linesText(files, fileCount)],
  ]);
  fillList(byId("searched"), [
    ["Ranges", report.ranges.map(rangeText).join("\n") || "none: the period was given"],
    ["DM", dmText && `${dmText} pc/cm³, ${counted(dms.count, "value")}`],
    ["Bursts", report.burstSearch && `${report.burstSearch}; ${grouped(report.burstCount)} listed`],
    ["Flagged data", report.flagged && flaggedText(report.flagged)],
    ["Interference", suppressedText()],
    ["Conditioning", report.conditioning || (report.conditionedCount > 0 && "none was needed")],
    ["Filtered out", removedLinesText()],
    ["Skipped", linesText(report.skipped.map(({ reason }) => reason), report.skippedCount)],
    ["Found", report.ranges.length > 0 && `${counted(report.peakCount, "peak")} in ${tallyText()}`],
    ["Made by", `pleat ${report.version}, ${report.backend} back end`],
  ]);
}

function drawSummary() {
  if (report.isShortlist) drawListSummary();
  else drawSearchSummary();
  if (report.ranges.length > 0 || report.isShortlist) byId("tally").textContent = tallyText();
  byId("settings").textContent = report.settings;

  if (report.candidates.length < report.candidateCount) {
    const [some, all] = [report.candidates.length, report.candidateCount].map(grouped);
    addNotice(`This page has ${some} of the ${all} candidates.`);
    addNotice("For more, run pleat report with --set report.candidates=N.");
  }
  if (report.skippedCount > 0) {
    addNotice(`${counted(report.skippedCount, "input")} could not be ${report.isShortlist ? "read" : "searched"}: see Details.`);
  }
}
