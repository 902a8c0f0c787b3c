// The list of candidates. Only the rows in view are in the page.

const ROW_HEIGHT = 23; // pixels, as in style.css

const hasAccels = report.ranges.some((range) => range.accelCount > 1) ||
  report.candidates.some((candidate) => candidate.accel !== 0);

const flagTags = (candidate) =>
  flagsOf(candidate).map((flag) =>
    element("span", { className: `tag ${flag}` }, flagText(candidate, flag)));

/** `key` names a column in a filter. A missing value is null. Widths are in pixels. */
const COLUMNS = [
  { key: "rank", title: "#", width: 42, value: (c) => c.rank, text: String },
  { key: "period", title: `Period (${periodUnit.name})`,
    width: report.candidates.some((c) => c.period < 0.1 * periodUnit.seconds) ? 112 : 86,
    value: (c) => c.period / periodUnit.seconds,
    text: (period) => period.toPrecision(7) },
  { key: "dm", title: "DM", unit: "pc/cm³", width: 50, value: (c) => c.dm },
  hasAccels && { key: "accel", title: "Accel.", unit: "m/s²", width: 54, value: (c) => c.accel },
  { key: "snr", title: "S/N", width: 50, value: (c) => c.snr, falling: true },
  report.isShortlist &&
    { key: "evidence", title: "Evidence", width: 66, value: (c) => c.evidence, falling: true },
  report.isShortlist &&
    { key: "seen", title: "Seen", width: 44, value: (c) => c.sightings, text: String, falling: true },
  !report.isShortlist && { key: "refined", title: "Refined", unit: "S/N", width: 62, falling: true,
    value: (c) => c.refined?.snr ?? null },
  { key: "duty", title: "Duty %", width: 60, value: (c) => 100 * c.ducy },
  { key: "flags", title: "Flags", value: (c) => c.flags || null, words: flagTags },
  { key: "mark", title: "Mark", width: 58, value: verdictOn,
    words: (c) => [verdictOn(c) ?? ""] },
].filter(Boolean);

const KINDS = {
  All: () => true,
  Unflagged: (c) => !c.flags,
  Flagged: (c) => c.flags,
  Refined: (c) => c.refined,
  Marked: verdictOn,
  Unmarked: (c) => !c.mark,
};

/** Until a heading is clicked, sources come before what is flagged as less, each by rank. */
const order = { column: null, falling: false };
const isDoubted = (c) => flagsOf(c).some((flag) => flag !== "known");

/** A term compares a column with a number, or is text that the candidate must have. */
function termTest(term) {
  const [, key, sign, equal, number] =
    term.match(/^([a-z/]+)([<>]?)(=?)(-?[\d.]+(?:e-?\d+)?)$/) ?? [];
  const column = COLUMNS.find((one) => one.key === key?.replace("s/n", "snr") && !one.words);
  if (!column || !(sign || equal)) {
    // A name that every candidate shares would only hide the other words.
    const { fileCount, channelised } = report.observation;
    const file = (c) => (fileCount > 1 && !channelised ? c.file : "");
    const words = (c) => [
      c.flags, c.reason, c.known, verdictOn(c), (c.period / periodUnit.seconds).toPrecision(7), file(c),
      report.isShortlist ? c.observation : "", ...c.reviews.keys(),
    ];
    return (c) => words(c).join(" ").toLowerCase().includes(term);
  }
  const decimals = Math.min(number.split(".")[1]?.length ?? 0, 20);
  return (c) => {
    const value = column.value(c);
    if (value === null) return false;
    if (!sign) return Number(value.toFixed(decimals)) === Number(number);
    return (sign === "<" ? value < number : value > number) || (equal && value === Number(number));
  };
}

function listedCandidates() {
  const terms = byId("filter").value.toLowerCase().replace(/\s*([<>=]+)\s*/g, "$1").split(/[\s,]+/);
  const tests = [KINDS[byId("kind").value], ...terms.filter(Boolean).map(termTest)];
  const value = order.column?.value ?? isDoubted;
  return report.candidates
    .filter((candidate) => tests.every((test) => test(candidate)))
    .sort((first, second) => {
      const [a, b] = [value(first), value(second)];
      if (a === null || b === null) return (a === null) - (b === null);
      return ((a > b) - (a < b)) * (order.falling ? -1 : 1);
    });
}

function buildTable(onChange) {
  byId("kind").append(...Object.keys(KINDS).map((kind) => new Option(kind)));
  byId("kind").onchange = byId("filter").oninput = onChange;
  for (const column of COLUMNS) {
    const onclick = () => {
      order.falling = order.column === column ? !order.falling : Boolean(column.falling);
      order.column = column;
      onChange();
    };
    column.heading = element(
      "th",
      { onclick, className: column.words ? "words" : "", title: column.unit ?? "" },
      element("button", {}, column.title),
    );
    if (column.width) column.heading.style.width = `${column.width}px`;
    byId("table").tHead.rows[0].append(column.heading);
  }
}

function cellOf(column, candidate) {
  if (column.words) {
    const words = column.words(candidate);
    const title = words.map((word) => word.textContent ?? word).join(", ");
    return element("td", { className: "words", title }, ...words);
  }
  const value = column.value(candidate);
  if (value === null) return element("td", {});
  return element("td", {}, column.text?.(value) ?? value.toFixed(Math.abs(value) < 999 ? 1 : 0));
}

function drawTable(listed, selected, onSelect) {
  for (const column of COLUMNS) {
    const direction = order.falling ? "descending" : "ascending";
    column.heading.ariaSort = column === order.column ? direction : null;
  }
  byId("count").textContent = `${grouped(listed.length)} of ${grouped(report.candidateCount)}`;
  const { scrollTop, clientHeight } = byId("scroller");
  const inView = Math.ceil(clientHeight / ROW_HEIGHT) + 10;
  const above = Math.floor(scrollTop / ROW_HEIGHT) - 5;
  const first = Math.max(Math.min(above, listed.length - inView), 0);
  const rows = listed.slice(first, first + inView).map((candidate) => {
    const row = element("tr", {}, ...COLUMNS.map((column) => cellOf(column, candidate)));
    row.onclick = () => onSelect(candidate);
    return Object.assign(row, { className: candidate.flags, ariaSelected: candidate === selected });
  });
  const gap = (count) => element("tr", { style: `height: ${count * ROW_HEIGHT}px` });
  const below = listed.length - first - rows.length;
  byId("table").tBodies[0].replaceChildren(gap(first), ...rows, gap(below));
}

/** The heading covers one row at the top. */
function scrollToRow(index) {
  const scroller = byId("scroller");
  const least = (index + 2) * ROW_HEIGHT - scroller.clientHeight;
  scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, least), index * ROW_HEIGHT);
}
