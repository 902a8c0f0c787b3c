#include "verify/peak_comparison.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "backend/reference/ffa.hpp"
#include "plan/direct/significance.hpp"

namespace pleat {
namespace {

/// Gaps within this share of the peak radius may count as either side of it.
constexpr double kRadiusSlack = 1e-4;

/// A trial that is, or within the tolerance may be, a hit.
struct PossibleHit {
  Count row = 0;
  double frequency = 0;
  double sure_snr = -1;  // of its best width that must be a hit; negative if none must
  const Peak* peak = nullptr;
};

class RangeComparison {
 public:
  RangeComparison(const Plan& plan, Count range, const Periodogram& expected, double skew,
                  Tolerance tolerance, Validation& validation)
      : plan_(plan),
        range_(range),
        expected_(expected),
        tolerance_(tolerance),
        validation_(validation),
        axes_(plan, range),
        widths_(std::ssize(axes_.widths())),
        floor_(reference::fit_noise_floor(expected, plan, range, skew)) {
    for (Count row = 0; row < axes_.rows(); ++row) add_if_possible(row);
  }

  void check(std::span<const Peak> found) {
    for (const Peak& peak : found) {
      if (peak.range == range_) place(peak);
    }
    for_each_chain(1 + kRadiusSlack, [&](auto chain) { require_peak_in(chain); });
    std::erase_if(hits_, [](const PossibleHit& hit) { return hit.sure_snr < 0 && !hit.peak; });
    for_each_chain(1 - kRadiusSlack, [&](auto chain) { require_best_and_alone(chain); });
  }

 private:
  [[nodiscard]] double threshold(Count row, Count width_index) const {
    const double own = plan_.is_direct()
                           ? direct_hit_threshold(plan_.settings, axes_.bins(row) >> width_index)
                           : floor_.at(1 / axes_.period(row), width_index);
    return std::max(plan_.settings.threshold.least_snr(), own);
  }

  void add_if_possible(Count row) {
    PossibleHit hit{.row = row};
    bool possible = false;
    for (Count w = 0; w < widths_; ++w) {
      const double snr = expected_[row * widths_ + w];
      if (!(snr + tolerance_.at(snr) >= plan_.settings.threshold.least_snr())) continue;
      const double margin = snr - threshold(row, w);
      possible |= margin >= -tolerance_.at(snr);
      if (margin > tolerance_.at(snr)) hit.sure_snr = std::max(hit.sure_snr, snr);
    }
    if (!possible) return;
    hit.frequency = 1 / axes_.period(row);
    hits_.push_back(hit);
  }

  void place(const Peak& peak) {
    const auto hit = std::partition_point(hits_.begin(), hits_.end(),
                                          [&](const PossibleHit& h) { return h.row < peak.trial; });
    const Count w = std::find(axes_.widths().begin(), axes_.widths().end(), peak.width) -
                    axes_.widths().begin();
    if (hit == hits_.end() || hit->row != peak.trial || w == widths_ || hit->peak != nullptr) {
      return fault(peak.period, "a peak that the reference does not have");
    }
    const double snr = expected_[peak.trial * widths_ + w];
    if (!(std::abs(peak.snr - snr) <= tolerance_.at(snr))) {
      fault(peak.period, fmt::format("a peak of S/N {:.4f}, not {:.4f}", peak.snr, snr));
    } else if (snr + tolerance_.at(snr) < threshold(peak.trial, w)) {
      fault(peak.period, "a peak under the threshold");
    } else if (peak.period != axes_.period(peak.trial) || peak.bins != axes_.bins(peak.trial)) {
      fault(peak.period, "a peak whose period or bins are not its trial's");
    }
    hit->peak = &peak;
  }

  template <typename Visit>
  void for_each_chain(double radii, const Visit& visit) const {
    for (auto first = hits_.begin(); first != hits_.end();) {
      auto end = std::adjacent_find(first, hits_.end(), [&](const auto& a, const auto& b) {
        return a.frequency - b.frequency > radii * plan_.peak_radius();
      });
      if (end != hits_.end()) ++end;
      visit(std::span(first, end));
      first = end;
    }
  }

  static const PossibleHit& surest(std::span<const PossibleHit> chain) {
    return *std::max_element(chain.begin(), chain.end(),
                             [](const auto& a, const auto& b) { return a.sure_snr < b.sure_snr; });
  }

  [[nodiscard]] bool stands_for(const PossibleHit& hit, const PossibleHit& best) const {
    return hit.peak != nullptr && hit.peak->snr >= best.sure_snr - 2 * tolerance_.at(best.sure_snr);
  }

  void require_peak_in(std::span<const PossibleHit> chain) {
    const PossibleHit& best = surest(chain);
    const auto will_do = [&](const PossibleHit& hit) { return stands_for(hit, best); };
    if (best.sure_snr >= 0 && std::none_of(chain.begin(), chain.end(), will_do)) {
      fault(1 / best.frequency, fmt::format("the peak of S/N {:.4f} is missing", best.sure_snr));
    }
  }

  void require_best_and_alone(std::span<const PossibleHit> chain) {
    Count peaks = 0;
    for (const PossibleHit& hit : chain) {
      if (hit.peak == nullptr) continue;
      if (++peaks > 1 || !stands_for(hit, surest(chain))) {
        fault(hit.peak->period, "a peak that belongs to a better one");
      }
    }
  }

  void fault(double period, std::string_view what) {
    validation_.add_fault(fmt::format("range {}, period {:.9g} s, threshold {:.3g}: {}", range_,
                                      period, plan_.settings.threshold.least_snr(), what));
  }

  const Plan& plan_;
  Count range_;
  const Periodogram& expected_;
  Tolerance tolerance_;
  Validation& validation_;
  PeriodogramAxes axes_;
  Count widths_;
  NoiseFloor floor_;
  std::vector<PossibleHit> hits_;
};

}  // namespace

void compare_range_peaks(const Plan& plan, Count range, const Periodogram& expected, double skew,
                         std::span<const Peak> found, Tolerance tolerance, Validation& validation) {
  RangeComparison(plan, range, expected, skew, tolerance, validation).check(found);
}

double direct_hit_threshold(const MethodSettings& settings, Count profile_bins) {
  if (settings.direct.noise == NoiseModel::gaussian) return settings.threshold.least_snr();
  // One exponential sample passes -ln(chance) with just that chance.
  const double chance = settings.direct.false_alarm / static_cast<double>(profile_bins);
  return gaussian_equivalent(NoiseModel::power, 1, -std::log(chance) - 1);
}

}  // namespace pleat
