// Which candidates are listed and which is shown, and the keys and buttons that change that.

let listed = [];
let selected;
let pointOut;

function draw() {
  const marked = markedCandidates().length;
  byId("save").textContent = `Save ${marked > 0 ? counted(marked, "mark") : "marks"} as CSV`;
  byId("save").disabled = marked === 0;
  byId("candidate").hidden = !selected;
  byId("nothing").hidden = Boolean(selected);
  byId("nothing").replaceChildren(
    ...(report.candidateCount > 0 ? ["No candidate matches the filter."] : emptySearchNotes()),
  );
  drawTable(listed, selected, select);
  pointOut?.(selected);
  if (!selected) return;
  byId("previous").disabled = listed.indexOf(selected) <= 0;
  byId("next").disabled = selected === listed.at(-1);
  for (const { name, button } of MARKS) button.ariaPressed = selected.mark === name;
  const place = listed.indexOf(selected);
  loadDetails([selected, ...listed.slice(place + 1, place + 4)]);
  drawCandidate(selected, select);
}

function select(candidate) {
  selected = candidate;
  if (listed.includes(selected)) {
    drawTable(listed, selected, select); // so that it has its full height to scroll through
    scrollToRow(listed.indexOf(selected));
  }
  draw();
}

function step(rows) {
  select(listed[Math.min(Math.max(listed.indexOf(selected) + rows, 0), listed.length - 1)]);
}

function relist() {
  listed = listedCandidates();
  if (!byId("search").hidden) pointOut = drawOverviews(listed, select);
}

function startList() {
  relist();
  select(listed[0]);
}

/** If the mark takes the candidate off the list, the next one is shown. */
function mark(name) {
  if (!selected) return;
  const place = listed.indexOf(selected);
  toggleMark(selected, name);
  relist();
  select(place < 0 || listed.includes(selected) ? selected : (listed[place] ?? listed.at(-1)));
}

function rebin(binning, steps) {
  nudgeBinning(selected?.refined, binning, steps);
  draw();
}

function rebinAutomatically() {
  resetBinning();
  draw();
}

/** A plot has its size only once its screen is shown. */
function showScreen(name, candidate) {
  for (const id of ["candidates", "bursts"]) {
    byId(id).hidden = id !== name;
    byId(`show-${id}`).ariaPressed = id === name;
  }
  if (name === "bursts") return listBursts();
  relist();
  if (candidate) select(candidate);
  else draw();
}

const STEPS = {
  ArrowUp: -1, ArrowLeft: -1, ArrowDown: 1, ArrowRight: 1, Home: -Infinity, End: Infinity,
};

function onKey(event) {
  if (event.ctrlKey || event.altKey || event.metaKey) return;
  if (event.target === byId("filter") || event.target === byId("reviewer")) {
    // These keys leave the box; the rest are for typing.
    if (!["Enter", "ArrowUp", "ArrowDown"].includes(event.key)) return;
    event.target.blur();
  }
  const letter = event.key.toLowerCase();
  const [chosen, binning] = [MARKS, BINNINGS].map((all) => all.find(({ key }) => key === letter));
  const showsBursts = !byId("bursts").hidden;
  if (event.key in STEPS) (showsBursts ? stepBursts : step)(STEPS[event.key]);
  else if (showsBursts) return;
  else if (chosen && !event.repeat) mark(chosen.name);
  else if (binning) rebin(binning, event.shiftKey ? -1 : 1);
  else if (letter === "a") rebinAutomatically();
  else if (event.key === "/") byId("filter").focus();
  else return;
  event.preventDefault();
}

for (const one of MARKS) {
  const label = one.label ?? one.name[0].toUpperCase() + one.name.slice(1);
  const onclick = () => mark(one.name);
  one.button = element("button", { onclick }, label, element("kbd", {}, one.key.toUpperCase()));
  byId("marks").append(one.button);
}
byId("previous").onclick = () => step(-1);
byId("next").onclick = () => step(1);
byId("save").onclick = saveMarks;
for (const name of ["candidates", "bursts"]) byId(`show-${name}`).onclick = () => showScreen(name);
byId("screens").hidden = !report.hasBursts;
byId("scroller").onscroll = () => drawTable(listed, selected, select);
byId("load").onclick = () => byId("mark-files").click();
byId("mark-files").onchange = async ({ target }) => {
  for (const file of [...target.files]) mergeMarks(file.name, await file.text());
  target.value = "";
  relist();
  draw();
};
byId("search").hidden = report.ranges.length === 0 && !report.isShortlist; // as after pleat fold
addEventListener("keydown", onKey);
addEventListener("resize", () => {
  showScreen(byId("bursts").hidden ? "candidates" : "bursts");
  drawCleaning();
});

drawSummary();
drawCleaning();
loadMarks();
buildBinningBar(rebin, rebinAutomatically);
buildTable(startList);
buildBurstScreen();
startList();
showScreen(report.unflaggedCount === 0 && report.unflaggedBurstCount > 0 ? "bursts" : "candidates");
