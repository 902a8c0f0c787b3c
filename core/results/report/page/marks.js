// Reviewers' verdicts. The browser keeps the user's own. All can be saved and loaded as CSV.

const MARKS = [
  { name: "pulsar", key: "p" },
  { name: "maybe", key: "m" },
  { name: "rfi", key: "r", label: "RFI" },
  { name: "noise", key: "n" },
];

/** By value and not by rank, so that a later search cannot inherit a mark that is not its own. */
const markKey = ({ file, mjd, period, dm, accel, snr }) =>
  `pleat mark ${JSON.stringify([file, mjd, period, dm, accel, snr])}`;

/** A browser may forbid storage, or have no room left. */
function withStorage(work) {
  try {
    work(localStorage);
  } catch {
    addNotice("This browser does not keep marks: save them before you leave the page.");
  }
}

const reviewer = () => byId("reviewer").value.trim();

/** `reviews` has the marks of others, by their names. */
function loadMarks() {
  for (const candidate of report.candidates) {
    const entries = (candidate.marks || "").split("; ").filter(Boolean);
    candidate.reviews = new Map(entries.map((entry) => entry.match(/(.*): (.*)/s).slice(1)));
    candidate.mark = null;
  }
  withStorage((storage) => {
    for (const candidate of report.candidates) candidate.mark = storage.getItem(markKey(candidate));
    byId("reviewer").value = storage.getItem("pleat reviewer") ?? "";
  });
  byId("reviewer").oninput = () => withStorage((all) => all.setItem("pleat reviewer", reviewer()));
}

function setMark(candidate, name) {
  candidate.mark = name;
  withStorage((storage) => {
    if (name) storage.setItem(markKey(candidate), name);
    else storage.removeItem(markKey(candidate));
  });
}

/** Giving a candidate the mark that it has takes it off. */
const toggleMark = (candidate, name) => setMark(candidate, candidate.mark === name ? null : name);

/** Pairs of a reviewer and a mark. */
const marksOn = ({ reviews, mark }) => [...new Map([...reviews, ...(mark ? [[reviewer(), mark]] : [])])];

function verdictOn(candidate) {
  if (candidate.reviews.size === 0) return candidate.mark;
  const marks = new Set(marksOn(candidate).map(([, mark]) => mark));
  return marks.size > 1 ? "disputed" : [...marks][0];
}

const markedCandidates = () => report.candidates.filter(verdictOn);

/** Rows as objects, under the first line that has the columns of marks. */
function parsedMarks(text) {
  const lines = text.split(/\r\n?|\n/);
  const start = lines.findIndex((line) => /\bmark\b/i.test(line) && /\bperiod\b/i.test(line));
  if (start < 0) return null;
  const separator = lines[start].match(/[;\t]/)?.[0] ?? ",";
  const cell = new RegExp(`(?:^|${separator})(?: *"((?:[^"]|"")*)" *|([^${separator}]*))`, "g");
  const cells = (line) =>
    [...(line.startsWith(separator) ? ` ${line}` : line).matchAll(cell)]
      .map(([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? bare.trim());
  const names = cells(lines[start]).map((name) => name.toLowerCase());
  return lines.slice(start + 1)
    .map((line) => Object.fromEntries(cells(line).map((value, i) => [names[i], value])))
    .filter((row) => row.mark);
}

/** By name, the text of each loaded file that names no reviewer. */
const unnamedFiles = new Map();

/** Everyone's file is called marks.csv, so a second one is another reviewer's. */
function nameAfterFile(fileName, text, rows) {
  const stem = fileName.replace(/\.[^.]*$/, "");
  const isTaken = (name) => unnamedFiles.has(name)
    ? unnamedFiles.get(name) !== text
    : rows.some((row) => row.reviewer === name) || report.candidates.some((c) => c.reviews.has(name));
  let name = stem;
  for (let number = 2; isTaken(name); ++number) name = `${stem} (${number})`;
  unnamedFiles.set(name, text);
  return name;
}

function mergeMarks(fileName, text) {
  const rows = parsedMarks(text);
  if (!rows) return addNotice(`${fileName} is not a marks.csv.`);
  const number = (cell) => Number(cell?.replace(",", "."));
  const unguarded = (cell = "") => cell.replace(/^(?:'|\.\/)(?=[\s=+\-@])/, "");
  const unnamed = nameAfterFile(fileName, text, rows);
  let lost = 0;
  for (const row of rows) {
    const [period, dm, file, mark] = [number(row.period), number(row.dm), unguarded(row.file), row.mark.toLowerCase()];
    const candidate = MARKS.some(({ name }) => name === mark) && report.candidates.find((c) =>
      Math.abs(c.period / period - 1) < 1e-5 && Math.abs(c.dm - dm) < 0.01 && (!file || c.file === file));
    const name = unguarded(row.reviewer) || unnamed;
    if (!candidate) ++lost;
    else if (name === reviewer()) setMark(candidate, mark);
    else candidate.reviews.set(name, mark);
  }
  if (lost > 0) addNotice(`${fileName} has ${counted(lost, "mark")} for no row of this page.`);
}

/** `guard` goes before text that a spreadsheet would take for a formula. */
function csvText(text, guard) {
  const safe = /^[\s=+\-@]/.test(text) ? guard + text : text;
  return /[",;\t\r\n]/.test(safe) ? `"${safe.replaceAll('"', '""')}"` : safe;
}

function marksCsv() {
  const rows = markedCandidates().flatMap((c) => marksOn(c).map(([name, mark]) => [
    c.rank, mark, brief(c.period, 12), brief(c.dm, 12), brief(c.accel, 8), c.snr, c.flags,
    csvText(c.known, "'"), csvText(c.file, "./"), csvText(name, "'"), csvText(c.observation, "'"),
  ]));
  const heading = "rank,mark,period,dm,accel,snr,flags,known,file,reviewer,observation";
  return [heading, ...rows].join("\n") + "\n";
}

function saveMarks() {
  const href = URL.createObjectURL(new Blob([marksCsv()], { type: "text/csv" }));
  element("a", { href, download: "marks.csv" }).click();
}
