#include "candidates/refine/fold_jobs.hpp"

#include "base/maths/likelihood.hpp"
#include "base/maths/spans.hpp"
#include "plan/skew.hpp"

namespace pleat::refine {
namespace {

/// A peak lies within this many of its widths of the best values, in drift over the data.
constexpr double kReachInWidths = 3;
constexpr double kLongestReach = 1;      // turns
constexpr double kLargestChange = 0.05;  // of the period, in one scan
constexpr Count kNamedSubints = 128;     // so that a turn of drift hardly smears each
constexpr double kSubintsInOrbit = 16;
constexpr Count kFineSubbands = 128;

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
