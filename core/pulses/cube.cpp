#include "pulses/cube.hpp"

#include <array>
#include <bit>
#include <numeric>

#include "base/parallel.hpp"
#include "model/settings.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

constexpr double kCoaddsPerWidth = 6;  // at least; costs under 1% of S/N
constexpr Bounds<double> kCoaddsPerTurn{128, 4096};
constexpr double kFewestBins = 16;
/// Above this S/N a pulse shows finer structure and gives finer errors, so it gets finer coadds.
constexpr double kBrightSnr = 25;
constexpr double kMostFineness = 4;
/// The noise is measured on each harmonic of each sub-integration. Periods with fewer harmonics
/// than this get more sub-integrations to make up for it.
constexpr Count kAmpleHarmonics = 64;

Count power_of_two_above(double value) {
  return Count{1} << ceil_log2(static_cast<Count>(std::ceil(value)));
}

Count power_of_two_below(double value) {
  return static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(value)));
}

/// Whether the coadds fall on the same few phases in every turn, as they do at round periods.
bool keeps_step(double coadds_in_turn, double turns) {
  return std::ranges::any_of(std::array{1, 2, 3, 4}, [&](double repeat) {
    return std::abs(std::remainder(repeat * coadds_in_turn, 1)) * turns < 2 * repeat;
  });
}

}  // namespace

double FoldPlan::turns_at(double time) const {
  return source_time(guess.motion, time, frame) / guess.period;
}

FoldPlan plan_fold(const Guess& guess, const Shape& shape, Count samples, double smear,
                   Count subints, std::shared_ptr<const KnownDelays> delays) {
  FoldPlan plan{.guess = guess, .shape = shape, .frame = {shape.duration(), std::move(delays)}};
  const double per_turn = guess.period / shape.tsamp;
  const double fineness = std::clamp(guess.snr / kBrightSnr, 1.0, kMostFineness);
  const double wanted = std::min(
      fineness * std::max(kCoaddsPerWidth / guess.ducy, kCoaddsPerTurn.min), kCoaddsPerTurn.max);
  const double resolved =
      std::min({wanted, per_turn, std::max(2 * guess.period / smear, kFewestBins)});
  plan.decimation = power_of_two_below(std::clamp<double>(per_turn / resolved, 1, kMostDecimation));
  // Bins finer than a coadd only keep each coadd's phase exact. The harmonics set the resolution.
  plan.bins = power_of_two_above(std::max(std::min(1.25 * wanted, 4 * resolved), kFewestBins));
  plan.harmonics = std::max<Count>(1, static_cast<Count>(resolved / 2));

  const Count coadds = samples / plan.decimation;
  const double turns = plan.turns_at(static_cast<double>(coadds) * plan.coadd_seconds());
  // Rounding phases to bins then does not average out. It changes the pulse by an S/N of about half
  // of `fine` over the bins.
  const double fine = std::min(guess.snr / guess.ducy, 4 * kCoaddsPerTurn.max);
  if (fine > 4 * static_cast<double>(plan.bins) &&
      keeps_step(per_turn / static_cast<double>(plan.decimation), turns))
    plan.bins = power_of_two_above(fine / 2);
  // Two pulses in one sub-integration say nothing of the period, so a few get one each.
  const double phase = guess.phase - std::floor(guess.phase);
  const auto pulses = turns < 2 ? 1 : static_cast<Count>(std::ceil(turns - phase));
  subints = std::min(subints * std::max<Count>(1, kAmpleHarmonics / plan.harmonics), pulses);
  plan.starts = {0};
  for (Count s = 1; s < subints; ++s) {
    const double even = turns * static_cast<double>(s) / static_cast<double>(subints);
    const double turn =
        (subints == pulses ? static_cast<double>(s - 1) : std::floor(even - phase)) + phase + 0.5;
    double time = turn * guess.period;
    for (int round = 0; round < 3; ++round) time += (turn - plan.turns_at(time)) * guess.period;
    plan.starts.push_back(
        std::clamp<Count>(std::llround(time / plan.coadd_seconds()), plan.starts.back(), coadds));
  }
  plan.starts.push_back(coadds);
  return plan;
}

Cube::Cube(FoldPlan fold_plan, std::vector<Subband> bands)
    : plan(std::move(fold_plan)),
      subbands(std::move(bands)),
      sums(plan.subints() * std::ssize(subbands) * plan.bins),
      counts(plan.subints() * plan.bins),
      times(counts.size()) {}

Cube Cube::outline() const {
  FoldPlan empty = plan;
  empty.starts = {0};
  Cube own(std::move(empty), subbands);
  own.top_lag = top_lag;
  own.middle_lag = middle_lag;
  own.own_scale = own_scale;
  return own;
}

Count Cube::bytes(const FoldPlan& plan, Count subbands) {
  return (bytes_of<double>(subbands + 6) + bytes_of<float>(subbands)) * plan.subints() * plan.bins;
}

Cube fold_series(std::span<const float> samples, const FoldPlan& plan) {
  Cube cube(plan, {Subband{}});
  for (Count s = 0; s < plan.subints(); ++s) {
    const std::span<double> row = cube.row(s, 0);
    plan.for_each_bin({plan.starts[s], plan.starts[s + 1]}, [&](Count coadd, Count bin) {
      double sum = 0;
      Count present = 0;
      for (const float sample : samples.subspan(coadd * plan.decimation, plan.decimation)) {
        if (std::isnan(sample)) continue;
        sum += sample;
        ++present;
      }
      row[bin] += sum;
      cube.tally(s, bin, coadd, static_cast<double>(present));
    });
  }
  if (plan.keeps_trace)
    cube.trace = pulses::trace_of(samples, plan.shape, plan.decimation, plan.frame.delays);
  return cube;
}

void tally_coadds(Cube& cube) {
  const FoldPlan& plan = cube.plan;
  in_parts(plan.subints(), [&](Count s) {
    plan.for_each_bin({plan.starts[s], plan.starts[s + 1]}, [&](Count coadd, Count bin) {
      cube.tally(s, bin, coadd, static_cast<double>(plan.decimation));
    });
  });
}

void remove_baseline(Cube& cube, Level level) {
  const FoldPlan& plan = cube.plan;
  const Count bins = plan.bins;
  const Count first_off =
      std::llround((plan.guess.phase + 0.25) * static_cast<double>(bins)) % bins;
  struct Totals {
    double whole = 0;
    double off_pulse = 0;  // over the half turn opposite it
  };
  const auto totals_of = [&](const double* row) {
    const Count end = std::min(first_off + bins / 2, bins);
    return Totals{std::reduce(row, row + bins),
                  std::reduce(row + first_off, row + end) +
                      std::reduce(row, row + first_off + bins / 2 - end)};
  };
  std::vector<Totals> counts;
  std::vector<Totals> times;
  for (Count s = 0; s < plan.subints(); ++s) {
    counts.push_back(totals_of(&cube.counts[s * bins]));
    times.push_back(totals_of(&cube.times[s * bins]));
  }

  const auto slope_at = [&](const std::vector<Totals>& sums, Count s) {
    const auto beside = [&](Count other) {
      return other >= 0 && other < plan.subints() && counts[other].off_pulse > 0 ? other : s;
    };
    const auto rise = [before = beside(s - 1), after = beside(s + 1), &counts](const auto& totals) {
      return totals[after].off_pulse / counts[after].off_pulse -
             totals[before].off_pulse / counts[before].off_pulse;
    };
    return rise(times) > 0 ? rise(sums) / rise(times) : 0;
  };
  in_parts(std::ssize(cube.subbands), [&](Count f) {
    std::vector<Totals> sums(plan.subints());
    for (Count s = 0; s < plan.subints(); ++s) sums[s] = totals_of(cube.row(s, f).data());
    for (Count s = 0; s < plan.subints(); ++s) {
      if (counts[s].whole == 0) continue;
      const double slope = slope_at(sums, s);
      const auto part = level == Level::off_pulse && counts[s].off_pulse > 0 ? &Totals::off_pulse
                                                                             : &Totals::whole;
      const double offset = (sums[s].*part - slope * times[s].*part) / counts[s].*part;
      const std::span<double> row = cube.row(s, f);
      for (Count b = 0; b < bins; ++b) {
        row[b] -= offset * cube.counts[s * bins + b] + slope * cube.times[s * bins + b];
      }
    }
  });
}

}  // namespace pleat
