// Elements, and numbers as text. All text goes into the page as text nodes, never as markup.

const byId = (id) => document.getElementById(id);

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

/** At most `digits` significant digits, with no trailing zeros. */
const brief = (value, digits = 4) => String(Number(Number(value).toPrecision(digits)));

/** As in the terminal. The files keep seconds. */
function readableUnit(time) {
  const [name, seconds] =
    time < 0.1 ? ["ms", 1e-3] : time < 1200 ? ["s", 1] :
    time < 7200 ? ["min", 60] : time < 86400 ? ["h", 3600] : ["days", 86400];
  return { name, seconds };
}

const periodUnit = readableUnit(
  (report.candidates.find((c) => !c.flags) ?? report.candidates[0])?.period ?? 1);

const grouped = (count) => count.toLocaleString("en");

const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

const spanText = (low, high, digits) =>
  low === high ? brief(low, digits) : `${brief(low, digits)} to ${brief(high, digits)}`;

/** To two digits of the error. A value that was held fixed has none. */
function measuredText({ value, error }, scale = 1) {
  if (!(error > 0)) return brief(value * scale, 9);
  const decimals = Math.min(Math.max(1 - Math.floor(Math.log10(error * scale)), 0), 15);
  return `${(value * scale).toFixed(decimals)} ± ${(error * scale).toFixed(decimals)}`;
}

function probabilityText(log10) {
  if (log10 > -3) return brief(10 ** log10, 2);
  const power = `−${(-log10).toFixed(log10 > -100 ? 1 : 0)}`;
  return element("span", {}, "10", element("sup", {}, power));
}

function frameText(barycentric) {
  if (barycentric === null) return "frame not stated";
  return barycentric ? "barycentric" : "topocentric";
}

/** Hours or degrees, with minutes and seconds. */
function sexagesimal(value) {
  const tenths = Math.round(Math.abs(value) * 36000);
  const two = (whole) => String(Math.floor(whole)).padStart(2, "0");
  const parts = [tenths / 36000, (tenths / 600) % 60, (tenths / 10) % 60].map(two);
  return `${value < 0 ? "−" : ""}${parts.join(":")}.${tenths % 10}`;
}

const flagsOf = (candidate) => candidate.flags.split(" ").filter(Boolean);

/** A flag with what it points to, in few words. */
function flagText(candidate, flag) {
  if (flag === "harmonic") return `${candidate.ratio} of #${candidate.harmonic_of}`;
  return flag === "known" ? candidate.known : flag;
}
