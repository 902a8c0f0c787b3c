#include "plan/reach.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "plan/fourier/fourier_ranges.hpp"
#include "plan/plan.hpp"
#include "plan/trial_lists.hpp"

namespace pleat {
namespace {

/// Folded bins that any search can afford: a minute on one core.
constexpr double kAffordableWork = 1e11;
/// Times the work of the periods from kFastPeriod on. Accelerations stay under it.
constexpr double kAffordableRatio = 16;
constexpr double kAffordableGrid = 1 << 27;  // cells of a stack, for all its series

/// Over all ranges and motions of one series. Infinite past a limit.
double work_of(const Settings& settings, const Shape& shape, Count series) {
  try {
    double work = 0;
    double cells = 0;
    for (const RangePlan& part : make_plan(settings, shape).ranges) {
      if (part.fourier.spectrum.size > kAffordableSpectrum) return HUGE_VAL;
      const double smearing =
          step_smearing(settings, part.range.finest_bin(shape.tsamp), shape.tsamp);
      work += static_cast<double>(part.ffa.folded_bins() + part.fourier.folded_bins()) *
              static_cast<double>(motion_trials(settings, shape.duration(), smearing).size());
      cells += 2 * static_cast<double>(part.fourier.rows() * series);
    }
    const bool fits = !settings.stack.is_stack || cells == 0 ||
                      (cells <= kAffordableGrid && !settings.stack.pdot);
    return fits ? work * static_cast<double>(series) : HUGE_VAL;
  } catch (const LimitError&) {
    return HUGE_VAL;
  }
}

}  // namespace

Settings within_reach(Settings settings, const Shape& shape, Count series,
                      std::vector<std::string>& warnings) {
  const double wanted = std::max(kShortestPeriod, kFewestSamplesInPeriod * shape.tsamp);
  const auto is_named = [](const RangeSettings& range) { return range.period.has_value(); };
  const bool may_be_dear = settings.accel || settings.jerk || settings.orbit ||
                           settings.stack.is_stack || 2 * shape.samples > kAffordableSpectrum;
  if (!may_be_dear || settings.reach.period || !allows_fourier(settings) ||
      std::ranges::all_of(settings.ranges, is_named) || wanted >= kFastPeriod ||
      shape.duration() < 4 * kFastPeriod)
    return settings;

  settings.reach.period = kFastPeriod;
  const double slow_work = work_of(settings, shape, series);
  const double most = std::max(kAffordableWork, kAffordableRatio * slow_work);
  double shortest = kFastPeriod;
  for (const Range& tier : fast_tiers({wanted, kFastPeriod})) {
    settings.reach.period = tier.period.min;
    if (const double work = work_of(settings, shape, series); work <= most && !std::isinf(work)) {
      shortest = tier.period.min;
      break;
    }
  }
  settings.reach.period = shortest;
  if (shortest > wanted) {
    warnings.push_back(fmt::format(
        "periods of {0:g}-{1:.3g} s are left out, as they would cost too much here; to search "
        "them, give --period {0:g}:{1:.3g}",
        wanted, shortest));
  }
  return settings;
}

}  // namespace pleat
