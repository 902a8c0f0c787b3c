#include "plan/direct/direct_trials.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"

namespace pleat {
namespace {

constexpr Count kMaxTrials = Count{1} << 27;

void refuse_if_too_long(double trials, const Stage& stage, const DirectSettings& settings) {
  const double additions = trials * static_cast<double>(stage.samples);
  if (settings.max_additions > 0 && additions > settings.max_additions) {
    const double factor = stage.factor * std::sqrt(additions / settings.max_additions);
    throw InputError(
        "the direct search would take {:.2g} additions, over the limit of {:.2g}. Its cost grows "
        "with the square of the length: set direct.downsample={:.0f} or more, narrow --period, or "
        "use --method ffa. --set direct.max_additions=0 runs it anyway",
        additions, settings.max_additions, std::ceil(factor));
  }
  if (trials > kMaxTrials) {
    throw InputError(
        "{:.2g} direct trials are over the limit of {}; raise direct.step or direct.downsample",
        trials, kMaxTrials);
  }
}

Count rows_that_fit(std::uint64_t period, Count bins, Count samples) {
  Count rows = static_cast<Count>(std::ldexp(static_cast<double>(samples), kPeriodFractionBits) /
                                  static_cast<double>(period)) +
               1;
  while (row_start(period, rows - 1) + bins > samples) --rows;
  return rows;
}

}  // namespace

std::vector<Rung> Ladder::rungs() const {
  std::vector<Rung> rungs;
  for (Count halved = 0; halved <= halvings; ++halved) {
    for (Count level = 0; bins >> (halved + level) >= 2; ++level) {
      rungs.push_back({halved, level, bins >> (halved + level)});
    }
  }
  return rungs;
}

DirectTrials DirectTrials::only(Count trial) const {
  Ladder ladder = ladder_of(trial);
  ladder.first_rung = 0;
  const Count rungs = std::ssize(ladder.rungs());
  return {.stage = stage,
          .trials = {{trials[trial].period, 0}},
          .ladders = {ladder},
          .rung_count = rungs,
          .profiles = rungs,
          .additions = ladder.bins * ladder.rows};
}

double DirectTrials::period(Count trial, Count halvings) const {
  return stage.tsamp * std::ldexp(static_cast<double>(trials[trial].period),
                                  -kPeriodFractionBits - static_cast<int>(halvings));
}

Count DirectTrials::summed(const Ladder& ladder, Count halvings, Count level) const {
  return (ladder.rows * static_cast<Count>(stage.factor)) << (halvings + level);
}

DirectTrials make_direct_trials(const Range& range, const Shape& shape,
                                const DirectSettings& settings) {
  const auto factor = static_cast<double>(settings.downsample);
  DirectTrials list{.stage = {.factor = factor,
                              .samples = shape.samples / settings.downsample,
                              .tsamp = factor * shape.tsamp}};
  const Count samples = list.stage.samples;
  // A bound typed as a whole number of samples must count as one, whatever the rounding.
  const auto in_fixed_point = [&](double seconds) {
    return std::round(std::ldexp(seconds / list.stage.tsamp, kPeriodFractionBits));
  };
  const double shortest = in_fixed_point(range.period.min);
  const double longest = in_fixed_point(range.period.max);
  const double first = std::max(shortest, longest / 2);
  const double log_growth = std::log1p(settings.step / static_cast<double>(samples));
  const double count = std::floor(std::log(longest / first) / log_growth) + 1;
  refuse_if_too_long(count, list.stage, settings);

  Count rungs = 0;
  for (Count i = 0; i < static_cast<Count>(count); ++i) {
    const double exact = std::round(first * std::exp(static_cast<double>(i) * log_growth));
    const auto period = static_cast<std::uint64_t>(exact);
    Ladder ladder{.bins = static_cast<Count>(period >> kPeriodFractionBits),
                  .first_rung = list.rung_count};
    ladder.rows = rows_that_fit(period, ladder.bins, samples);
    for (double half = exact / 2; half >= shortest && ladder.bins >> (ladder.halvings + 1) >= 2;) {
      ++ladder.halvings;
      half /= 2;
    }

    if (list.ladders.empty() || list.ladders.back().bins != ladder.bins ||
        list.ladders.back().rows != ladder.rows ||
        list.ladders.back().halvings != ladder.halvings) {
      list.ladders.push_back(ladder);
      rungs = std::ssize(ladder.rungs());
      list.rung_count += rungs;
    }
    list.trials.push_back({.period = period, .ladder = std::ssize(list.ladders) - 1});
    list.profiles += rungs;
    list.additions += ladder.rows * ladder.bins;
  }
  return list;
}

}  // namespace pleat
