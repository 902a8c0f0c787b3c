#include "verify/polishing_check.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "backend/reference/ffa.hpp"
#include "base/parallel.hpp"

namespace pleat {
namespace {

constexpr Count kMostPolished = 1000;  // of the nominees, evenly spread
constexpr Tolerance kPolishing = Tolerance::of(Precision::single);
/// A peak stands for all that a chain of others leads to, each within the radius of the next.
constexpr double kChainedRadii = 4;

/// Those that every screen within the tolerance makes.
std::vector<Nominee> sure_nominees(const FourierTrials& trials, const Periodogram& screened,
                                   Tolerance tolerance) {
  struct Cell {
    Nominee best;
    double snr = 0;
    double second = 0;
  };
  const ScreenCells numbering(trials);
  std::vector<Cell> cells(trials.cells().size());
  for (Count i = 0; i < std::ssize(screened); ++i) {
    const auto level = static_cast<int>(i % trials.levels());
    const Count trial = trials.trial_at(level, i / trials.levels());
    Cell& cell = cells[numbering.cell_of(level, trial)];
    if (level == cell.best.level && trial == cell.best.trial) continue;
    cell.second = std::max(cell.second, std::min<double>(cell.snr, screened[i]));
    if (screened[i] > cell.snr) cell = {{level, trial}, screened[i], cell.second};
  }

  std::vector<Nominee> sure;
  for (Count i = 1; i + 1 < std::ssize(cells); ++i) {
    // A cell's entry keeps 12 bits.
    const double slack = 2 * tolerance.at(cells[i].snr) + cells[i].snr / 2048;
    const auto leads = [&](Count direction) {
      for (Count other = i + direction; std::abs(other - i) <= kLongestChain; other += direction) {
        if (cells[other].snr > cells[i].snr - slack) return false;
        if (cells[other].snr <= std::max(trials.snr_min - slack, 0.0)) break;
      }
      return true;
    };
    if (cells[i].snr - slack > std::max(cells[i].second, kScreenShare * trials.snr_min) &&
        leads(-1) && leads(1))
      sure.push_back(cells[i].best);
  }
  return sure;
}

}  // namespace

void compare_polished_peaks(const Plan& plan, Count range, const ExpectedSpectrum& expected,
                            const SeriesResult& found, int threads, Validation& validation) {
  const FourierTrials& trials = plan.ranges[range].fourier;
  const Tolerance screening = validation.tolerance_for(found, Method::fourier);
  const NoiseFloor floor =
      reference::fit_noise_floor(expected.screened, plan, range, expected.skew);
  const auto threshold = [&](double period, int level) {
    return std::max(trials.snr_min, floor.at(1 / period, level));
  };
  // The floor is many times the spread of its samples, and so is its error.
  const auto slack = [&](double snr) {
    return (1 + plan.ranges[range].floor.sigmas) * screening.at(snr);
  };
  const auto fault = [&](double period, const std::string& what) {
    validation.add_fault(fmt::format("range {}, period {:.9g} s, threshold {:.3g}: {}", range,
                                     period, trials.snr_min, what));
  };

  std::vector<Peak> peaks;
  std::ranges::copy_if(found.peaks, std::back_inserter(peaks),
                       [&](const Peak& peak) { return peak.range == range; });
  std::vector<double> snrs(peaks.size());
  parallel_for(std::ssize(peaks), threads, [&](Count i, int) {
    snrs[i] = reference::snr_at(expected.amplitudes, trials, trials.point_of(peaks[i]));
  });
  for (std::size_t i = 0; i < peaks.size(); ++i) {
    const Peak& peak = peaks[i];
    if (kPolishing.share(snrs[i], peak.snr) > 1) {
      fault(peak.period, fmt::format("a peak of S/N {:.4f}, not {:.4f}", peak.snr, snrs[i]));
    } else if (peak.snr < trials.snr_min ||
               peak.snr + slack(peak.snr) < threshold(peak.period, trials.level_of(peak.width))) {
      fault(peak.period, "a peak under the threshold");
    } else if (i > 0 && 1 / peaks[i - 1].period - 1 / peak.period <= plan.peak_radius()) {
      fault(peak.period, "a peak that belongs to a better one");
    }
  }

  const auto require_peak = [&](double period, double reach, double least, double snr) {
    const auto stands_for_it = [&](const Peak& peak) {
      return std::abs(1 / peak.period - 1 / period) < reach && peak.snr >= least;
    };
    if (std::ranges::none_of(peaks, stands_for_it))
      fault(period, fmt::format("the peak of S/N {:.4f} is missing", snr));
  };
  const double reach = 1 / plan.shape.duration() + kChainedRadii * plan.peak_radius();  // Hz
  const auto passes = [&](double least, double period, std::optional<int> only_level) {
    for (int level = 0; level < trials.levels(); ++level) {
      if (level == only_level.value_or(level) && least < threshold(period, level) + slack(least))
        return false;
    }
    return true;
  };

  // The best of all may have a near equal, so that no nominee is sure. One of them must be there.
  const auto best = std::ranges::max_element(expected.screened);
  const double best_period = trials.period((best - expected.screened.begin()) / trials.levels());
  if (const double least = kScreenShare * *best; passes(least, best_period, {}))
    require_peak(best_period, kLongestChain * reach, least, *best);

  const std::vector<Nominee> sure = sure_nominees(trials, expected.screened, screening);
  std::vector<Polished> polished(std::min(std::ssize(sure), kMostPolished));
  parallel_for(std::ssize(polished), threads, [&](Count i, int) {
    polished[i] = reference::polish(expected.amplitudes, trials,
                                    sure[i * std::ssize(sure) / std::ssize(polished)]);
  });
  for (const Polished& own : polished) {
    const double period = trials.period_of(own.point.step);
    const bool is_decided = own.margin > kPolishing.at(own.snr) / 4;
    const double least = (is_decided ? own.snr : own.first_snr) - kPolishing.at(own.snr);
    if (passes(least, period,
               is_decided ? std::optional(trials.level_of(own.point.width)) : std::nullopt))
      require_peak(period, reach, least, own.snr);
  }
}

}  // namespace pleat
