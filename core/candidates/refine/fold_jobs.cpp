#include "candidates/refine/fold_jobs.hpp"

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
  return {
      .series = series, .plan = residual_.plan_fold(series, guess, subints), .options = options};
}

// A patchy signal lies off the middle of its sub-bands, which would bias its DM.
void FoldFitter::run(std::span<FoldJob> jobs) const {
  fold_and_fit(jobs, settings_.refine.subbands);
  for (FoldJob& job : jobs) {
    if (!job.fit || !job.fit->is_patchy || !job.fit->refinement.is_dispersed) continue;
    FoldJob finer = plan(job.series, guess_from(job.fit->refinement), job.options);
    finer.plan.keeps_trace = job.plan.keeps_trace;
    fold_and_fit({&finer, 1}, std::max(kFineSubbands, settings_.refine.subbands));
    if (!finer.fit) continue;
    finer.fit->unrefined = job.fit->unrefined;
    finer.fit->refinement.is_narrowband = job.fit->refinement.is_narrowband;
    finer.fit->refinement.snr_other_freqs = job.fit->refinement.snr_other_freqs;
    job = std::move(finer);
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
    job.fitting_events = cube.fitting_events;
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
