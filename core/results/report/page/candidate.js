// One candidate: its flags and numbers, and which plots it has.

/** Each is a name with its unit, the value, and a remark. */
function numbersOf(candidate) {
  const { refined, period, dm, accel, snr, ducy, peak_count: peaks, barycentric } = candidate;
  const periodName = `Period (${periodUnit.name}), ${frameText(barycentric)}`;
  const baryPeriod = !barycentric && (refined?.bary_period ?? candidate.bary_period);
  const frequency = `${brief(1 / (refined?.period.value ?? period), 8)} Hz, at mid-time` +
    (baryPeriod ? `; barycentric ${brief(baryPeriod, 9)} s` : "");
  if (!refined) {
    return [
      [periodName, brief(period / periodUnit.seconds, 9), frequency],
      ["DM (pc/cm³)", brief(dm, 6), "as searched"],
      ["Accel. (m/s²)", brief(accel), "as searched"],
      ["Duty (%)", brief(100 * ducy, 3), "boxcar"],
      ["S/N", snr.toFixed(1), `best of ${counted(peaks, "peak")}`],
    ];
  }
  const source = report.ranges.length > 0 || report.isShortlist ? "search" : "given";
  const remark = ({ error }, before) =>
    error === null ? "held fixed" : `${source}: ${brief(before, 5)}`;
  return [
    [periodName, measuredText(refined.period, 1 / periodUnit.seconds), frequency],
    ["DM (pc/cm³)", measuredText(refined.dm), remark(refined.dm, dm)],
    ...motionNumbers(candidate, remark),
    ["Duty (%)", measuredText(refined.ducy, 100), "FWHM"],
    ["S/N", Number(refined.snr).toFixed(1), `boxcar: ${snr.toFixed(1)}`],
    ["False alarm", probabilityText(refined.log10_false_alarm), "in all trials"],
    ...dipNumbers(candidate),
    ...pulseNumbers(candidate),
    ...paperNumbers(candidate),
  ];
}

function dipNumbers({ depth, duration, epoch }) {
  if (!(duration > 0)) return [];
  const unit = readableUnit(duration);
  return [
    ...(depth > 0 ? [["Depth (%)", brief(100 * depth, 3), "of the usual level"]] : []),
    [`Duration (${unit.name})`, brief(duration / unit.seconds, 3), "of the best box"],
    [`Epoch (${periodUnit.name})`, brief(epoch / periodUnit.seconds, 10), "on the file's time axis"],
  ];
}

function paperNumbers(candidate) {
  const row = (key, name, scale, remark) => {
    const measured = { value: candidate[key], error: candidate[`${key}_err`] };
    return measured.error > 0 ? [[name, measuredText(measured, scale), remark]] : [];
  };
  return [
    ...row("scatter_time", "Scattering (ms)", 1e3, "in the middle of the band"),
    ...row("flux", "Flux density (mJy)", 1, "mean over the band"),
  ];
}

function motionNumbers(candidate, remark) {
  const { refined, accel, jerk, orbit_period: orbitPeriod, orbit_x: orbitSize } = candidate;
  const fitted = (key) => ({ value: refined[key], error: refined[`${key}_err`] });
  const row = (name, value, before) => [name, measuredText(value), remark(value, before)];
  if (report.isStack) {
    return [["Spin-down (s/s)", brief((accel * candidate.period) / 299792458, 3), "as searched"]];
  }
  if (refined.orbit_period > 0) {
    return [
      row("Orbit (s)", fitted("orbit_period"), orbitPeriod),
      row("Orbit's size (lt-s)", fitted("orbit_x"), orbitSize),
    ];
  }
  const jerkRow = refined.jerk ? [row("Jerk (m/s³)", fitted("jerk"), jerk)] : [];
  return [row("Accel. (m/s²)", refined.accel, accel), ...jerkRow];
}

function pulseNumbers({ single_pulses: pulses, empty_turns: empty }) {
  if (pulses === null && empty === null) return [];
  const remark =
    empty === null ? `S/N ≥ ${report.singlePulseSnr}` : `${Math.round(100 * empty)}% empty turns`;
  return [["Single pulses", pulses === null ? "unknown" : grouped(pulses), remark]];
}

function explainUnrefined({ rank, flags, observation }) {
  if (report.isShortlist) {
    return explainFigure(byId("profile"), "Profile", `The list has no fold of it. See the report of ${observation}.`);
  }
  // Unflagged candidates are refined first.
  const enough = 50 * Math.ceil((rank + (flags ? report.unflaggedCount : 0)) / 50);
  explainFigure(
    byId("profile"),
    "Profile",
    "Only the best candidates are refined. To see this one folded, search again with",
    element("code", {}, `--set refine.candidates=${enough}`),
    "or give its period to pleat fold.",
  );
}

function flagLabel(candidate, flag, onSelect) {
  const className = `tag ${flag}`;
  // The stored reason is that of the first doubt.
  const doubts = flagsOf(candidate).filter((one) => !["harmonic", "known"].includes(one));
  const words = doubts.includes(flag)
    ? [`likely ${flag}`, flag === doubts[0] && candidate.reason].filter(Boolean).join(": ")
    : `${flag}: ${flagText(candidate, flag)}`;
  const parent = flag === "harmonic" && report.candidates.find((c) => c.rank === candidate.harmonic_of);
  if (!parent) return element("span", { className, title: words }, words);
  const title = `Its frequency is ${candidate.ratio} of that of candidate ${parent.rank}`;
  return element("button", { className, title, onclick: () => onSelect(parent) }, words);
}

function numberEntry([name, value, remark]) {
  const note = element("dd", { className: "note" }, remark);
  return element("div", {}, element("dt", {}, name), element("dd", {}, value), note);
}

function drawCandidate(candidate, onSelect) {
  byId("name").textContent = `Candidate ${candidate.rank}`;
  byId("name").title = candidate.file;
  const labels = flagsOf(candidate).map((flag) => flagLabel(candidate, flag, onSelect));
  byId("flags").replaceChildren(...labels);
  byId("subtracted").hidden = !candidate.subtracted;
  const isLoaded = candidate.part === undefined;
  const reviews = [...candidate.reviews].map((review) => review.join(": ")).join("; ");
  const remarks = [report.isShortlist && isLoaded && seenText(candidate), reviews && `Marks: ${reviews}`];
  byId("seen").textContent = remarks.filter(Boolean).join("\n");
  byId("seen").hidden = !byId("seen").textContent;
  byId("numbers").style.visibility = byId("plots").style.visibility = isLoaded ? "" : "hidden";
  if (!isLoaded) return;
  byId("numbers").replaceChildren(...numbersOf(candidate).map(numberEntry));
  byId("prepfold").textContent = candidate.prepfold;
  byId("prepfold").hidden = !candidate.prepfold;

  const { snrByDm } = candidate;
  const refined = candidate.refined?.profile && candidate.refined;
  const hasDmCurve =
    refined?.snrByDm.length > 0 || (report.observation.dms.count > 1 && snrByDm.length > 0);
  const figures = {
    profile: refined ? drawProfile : explainUnrefined,
    "time-phase": refined?.timePhase && drawTimePhase,
    "dm-curve": hasDmCurve && drawDmCurve,
    "frequency-phase": refined?.frequencyPhase && drawFrequencyPhase,
    "snr-grid": refined?.snrGrid && drawSnrGrid,
    growth: refined?.growth && !report.isStack && drawGrowth,
    pulses: refined?.pulses && drawPulses,
  };
  const binning = refined && binningOf(refined);
  drawBinningBar(binning);
  // Those that are left share the room, so none is drawn until that is settled.
  for (const [id, drawFigure] of Object.entries(figures)) byId(id).hidden = !drawFigure;
  for (const drawFigure of Object.values(figures).filter(Boolean)) drawFigure(candidate, binning);
}
