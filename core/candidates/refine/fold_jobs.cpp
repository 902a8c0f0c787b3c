#include "candidates/refine/fold_jobs.hpp"

#include "base/maths/likelihood.hpp"
#include "base/maths/spans.hpp"
#include "candidates/refine/fold_archive.hpp"
#include "plan/skew.hpp"
#include "timing/dispersion.hpp"

namespace pleat::refine {
namespace {

/// A peak lies within this many of its widths of the best values, in drift over the data.
constexpr double kReachInWidths = 3;
constexpr double kLongestReach = 1;      // turns
constexpr double kLargestChange = 0.05;  // of the period, in one scan
constexpr Count kNamedSubints = 128;     // so that a turn of drift hardly smears each
constexpr double kSubintsInOrbit = 16;
constexpr Count kFineSubbands = 128;
/// Gives 1,024 bins. Other programs measure the noise in a small part of a profile.
constexpr double kArchivedDucy = 6.0 / 1030;

/// A wrong period stretches each turn, and what that leaves of a bright source counts as noise.
bool is_out_of_focus(const FoldJob& job) {
  const Guess& guess = job.plan.guess;
  const Refinement& refined = job.fit.value().refinement;
  return 2 * refined.snr < guess.snr &&
         is_shown(gain_of(guess.snr * std::abs(refined.period.value / guess.period - 1)));
}

/// Such a signal lies off the middle of its sub-bands, which would bias its DM.
bool is_patchy(const FoldJob& job) {
  return job.fit.value().is_patchy && job.fit.value().refinement.is_dispersed;
}

/// A series is one sub-band, which has all the channels that it was made of.
void place_in_band(const SeriesHeader& header, Cube& cube) {
  cube.top_lag = dispersion_lag(header, 1);
  if (!(header.band.value_or(Band()).lowest > 0)) return;
  const Band& band = header.band.value();
  cube.middle_lag = delay_per_dm(band.middle(), HUGE_VAL) - cube.top_lag;
  if (Subband& own = cube.subbands.front(); own.frequency == 0)
    own.delay_per_dm = delay_per_dm(std::sqrt(band.lowest * band.highest), HUGE_VAL) - cube.top_lag;
}

}  // namespace

FoldJob FoldFitter::plan(Count series, const Guess& guess, FitOptions options) const {
  const SeriesHeader& header = findings_.header(series);
  const Shape& shape = header.shape;
  const double reach = options.width_unknown ? kLongestReach : kReachInWidths * guess.ducy;
  options.reach =
      std::min({reach, kLongestReach, kLargestChange * shape.duration() / guess.period});
  options.subints = settings_.refine.subints;
  options.subbands = settings_.refine.subbands;
  Count subints =
      std::max(options.subints, options.width_unknown && !options.is_fixed ? kNamedSubints : 0);
  if (options.toas != nullptr)
    subints = ceil_div(subints, options.toas->count) * options.toas->count;
  if (const Orbit& orbit = guess.motion.orbit; orbit.size != 0)
    subints =
        std::max(subints, static_cast<Count>(kSubintsInOrbit * shape.duration() / orbit.period));
  FoldJob job{
      .series = series, .plan = residual_.plan_fold(series, guess, subints), .options = options};
  job.plan.spectral_index = settings_.dedisperse.spectral_index.value_or(0);
  return job;
}

void FoldFitter::run(std::span<FoldJob> jobs) const {
  fold_and_fit(jobs, settings_.refine.subbands);
  for (int round = 1; round < kMostFocusings; ++round)
    refold(jobs, is_out_of_focus, settings_.refine.subbands);
  refold(jobs, is_patchy, std::max(kFineSubbands, settings_.refine.subbands));
}

std::vector<Toa> FoldFitter::time(Count series, const Guess& guess,
                                  const ToaRequest& request) const {
  FoldJob job = plan(series, guess, {.is_fixed = true, .toas = &request});
  // The cube is to be no larger than a named period's.
  const Count subbands = settings_.refine.subbands * kNamedSubints / job.plan.subints();
  fold_and_fit({&job, 1}, std::clamp<Count>(subbands, 1, settings_.refine.subbands));
  return job.fit ? std::move(job.fit->refinement.toas) : std::vector<Toa>();
}

void FoldFitter::archive(std::span<Candidate* const> candidates) const {
  std::vector<FoldRequest> requests;
  requests.reserve(candidates.size());
  for (const Candidate* own : candidates) {
    Guess guess = guess_from(own->refined.value());
    guess.ducy = std::min(guess.ducy, kArchivedDucy);
    guess.snr = 0;
    // The noise is as fine as the samples, however dispersion has smeared the pulse.
    const FoldPlan usual = plan(own->series, guess, {}).plan;
    requests.push_back(
        {own->series, plan_fold(usual.guess, usual.shape, usual.starts.back() * usual.decimation, 0,
                                settings_.refine.subints, usual.frame.delays)});
    if (const SearchedRange* range = findings_.range(own->series, own->peak.range))
      requests.back().plan.spectral_index = range->spectral_index;
  }
  if (requests.empty()) return;
  residual_.fold(requests, settings_.refine.subbands, [&](Count i, Cube& cube) {
    place_in_band(findings_.header(candidates[i]->series), cube);
    Refinement& refined = candidates[i]->refined.value();
    refined.archive = std::make_shared<Archive>(archive_of(cube, refined, settings_.refine));
  });
}

void FoldFitter::refold(std::span<FoldJob> jobs, bool (*is_wanted)(const FoldJob&),
                        Count subbands) const {
  std::vector<FoldJob*> firsts;
  std::vector<FoldJob> seconds;
  for (FoldJob& job : jobs) {
    if (!job.fit || !is_wanted(job)) continue;
    Guess guess = guess_from(job.fit->refinement);
    guess.snr = std::max(guess.snr, job.plan.guess.snr);
    firsts.push_back(&job);
    seconds.push_back(plan(job.series, guess, job.options));
    seconds.back().plan.keeps_trace = job.plan.keeps_trace;
    seconds.back().plan.spectral_index = job.plan.spectral_index;
  }
  if (seconds.empty()) return;
  fold_and_fit(seconds, subbands);
  for (std::size_t i = 0; i < seconds.size(); ++i) {
    std::optional<PulseFit>& second = seconds[i].fit;
    if (!second) continue;
    const PulseFit& first = firsts[i]->fit.value();
    second->unrefined = first.unrefined;
    second->refinement.is_narrowband = first.refinement.is_narrowband;
    second->refinement.snr_other_freqs = first.refinement.snr_other_freqs;
    *firsts[i] = std::move(seconds[i]);
  }
}

void FoldFitter::fold_and_fit(std::span<FoldJob> jobs, Count subbands) const {
  std::vector<FoldJob*> possible;
  std::vector<FoldRequest> requests;
  for (FoldJob& job : jobs) {
    if (!job.can_fold()) continue;
    possible.push_back(&job);
    requests.push_back({job.series, job.plan});
  }
  residual_.fold(requests, subbands, [&](Count i, Cube& cube) {
    FoldJob& job = *possible[i];
    // Spectra are folded with any hum that their series showed.
    const Condition* condition = findings_.condition(job.series);
    if (residual_.observation().is_filterbank() && condition != nullptr && condition->mains > 0)
      cube.lines = findings_.found_lines;
    cube.lines.insert(cube.lines.end(), findings_.lines.begin(), findings_.lines.end());
    const std::vector<Bounds<double>> lines = in_order_and_apart(std::move(cube.lines));
    FitOptions options = job.options;
    options.lines = lines;
    place_in_band(findings_.header(job.series), cube);
    job.fit = fit_pulse(cube, options);
    if (!job.fit) return;
    job.trace = std::move(cube.trace);
    job.skew = cube.skew;
    if (Refinement& refined = job.fit->refinement; !cube.for_dips.samples.empty())
      pulses::measure_dip(cube.for_dips, job.plan.shape.tsamp, guess_from(refined), job.plan.frame,
                          refined);
    // A Gaussian pulse sums skewed noise as a boxcar that is a little wider does.
    const double blur = std::max(job.plan.shape.tsamp / job.plan.guess.period,
                                 1 / static_cast<double>(job.plan.bins));
    const double duty = std::hypot(1.13 * job.fit->refinement.ducy.value, blur);
    job.fit->sigma = deviate_of(job.fit->sigma, boxcar_skew(cube.skew, std::min(duty, 0.5)));
  });
}

Guess guess_from(const Refinement& refined) {
  return {.period = refined.period.value,
          .dm = refined.dm.value,
          .motion = refined.motion(),
          .phase = refined.phase,
          .ducy = refined.ducy.value,
          .snr = refined.snr};
}

}  // namespace pleat::refine
