#include "search/spot_check.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/errors.hpp"

namespace pleat {
namespace {

constexpr int kFloorTrialsChecked = 3;

/// A difference that would matter is ten times what rounding may cause.
bool is_mismatch(double on_host, double on_device) {
  return !(std::abs(on_device - on_host) <= 0.1 + 0.01 * std::abs(on_host));
}

/// A value of a periodogram, as the device gave it.
struct Claim {
  Count halvings = 0;  // direct search only
  Count column = 0;
  float snr = 0;
};
using ClaimsByTrial = std::map<Count, std::vector<Claim>>;

/// The best of a range's peaks or hits, or null.
template <typename Found>
const Found* best_in(const std::vector<Found>& list, Count range) {
  const Found* best = nullptr;
  for (const Found& found : list) {
    if (found.range == range && (best == nullptr || found.snr > best->snr)) best = &found;
  }
  return best;
}

/// The range's best result, and some of the noise floor's samples, which even pure noise has.
ClaimsByTrial claims_in(const Plan& plan, Count index, const SeriesResult& result,
                        std::minstd_rand& random) {
  ClaimsByTrial claims;
  if (const Hit* hit = best_in(result.hits, index)) {
    claims[hit->trial].push_back({hit->halvings, hit->level, hit->snr});
  }
  if (plan.is_direct()) return claims;

  const RangePlan& range = plan.ranges[index];
  const std::vector<Count>& widths = range.widths();
  if (const Peak* peak = best_in(result.peaks, index); peak != nullptr && !range.is_fourier()) {
    claims[peak->trial].push_back(
        {0, std::ranges::find(widths, peak->width) - widths.begin(), peak->snr});
  }
  for (int i = 0; i < kFloorTrialsChecked && !range.floor.trials.empty(); ++i) {
    const auto sample = static_cast<Count>(random() % range.floor.trials.size());
    for (Count column = 0; column < std::ssize(widths); ++column) {
      claims[range.floor.trials[sample]].push_back(
          {0, column, result.floor_samples[index][sample * std::ssize(widths) + column]});
    }
  }
  return claims;
}

/// For just those trials of one range, in single precision. In the Fourier domain each trial is a
/// range, and so is the polished peak, if there is one.
Plan plan_for(const Plan& whole, const RangePlan& range, const ClaimsByTrial& claims,
              const Peak* polished) {
  Plan plan{.settings = whole.settings,
            .machine = {.cpu = {.precision = Precision::single}},
            .shape = whole.shape};
  const auto add = [&]() -> RangePlan& {
    return plan.ranges.emplace_back(RangePlan{.range = range.range, .detrend = range.detrend});
  };
  std::vector<Count> trials;
  for (const auto& [trial, values] : claims) trials.push_back(trial);
  if (whole.is_direct()) {
    add().direct = range.direct.only(trials.front());
  } else if (!range.is_fourier()) {
    add().ffa = range.ffa.only(trials);
  } else {
    for (const Count trial : trials) add().fourier = range.fourier.only(trial);
  }
  if (polished != nullptr)
    (add().fourier = range.fourier.only(polished->trial)).pinned =
        range.fourier.point_of(*polished);
  return plan;
}

}  // namespace

void SpotCheck::offer(const Plan& plan, Searcher& searcher, Count slot,
                      std::span<const SampleScale> scales, std::span<const SeriesResult> results) {
  const double share = host_ != nullptr ? plan.machine.opencl.spot_check : 0;
  const double start = now();
  allowance_ += share * (start - std::exchange(counted_until_, start));
  const auto samples = static_cast<double>(plan.shape.samples);
  if (share == 0 || (share < 1 && allowance_ < seconds_per_sample_ * samples)) return;

  const auto series = static_cast<Count>(random_() % results.size());
  const auto range = static_cast<Count>(random_() % plan.ranges.size());
  if (results[series].flat) return;
  const ClaimsByTrial claims = claims_in(plan, range, results[series], random_);
  const bool is_fourier = plan.ranges[range].is_fourier();
  const Peak* polished = is_fourier ? best_in(results[series].peaks, range) : nullptr;
  if (claims.empty() && polished == nullptr) return;

  const Plan few = plan_for(plan, plan.ranges[range], claims, polished);
  const auto again = host_->prepare(few, {.periodograms = true});
  searcher.fetch(slot, series, again->samples(0));
  again->upload(0, scales.subspan(series, 1));
  again->launch(0);
  const SeriesResult expected = std::move(again->collect(0).front());

  const auto compare = [&](float claimed, float snr, double period) {
    if (!is_mismatch(snr, claimed)) return;
    throw RunError(
        "{} computed wrongly: it gave an S/N of {:.3f} at a period of {:.9g} s, where the host "
        "gives {:.3f}. Its earlier results may be wrong too, so search again from the start, on "
        "another device",
        backend_.device(), claimed, period, snr);
  };
  Count trial = 0;
  for (auto checked = claims.begin(); checked != claims.end() && !expected.flat;
       ++checked, ++trial) {
    const Count own = is_fourier ? trial : 0;
    const PeriodogramAxes axes(few, own);
    for (const Claim& claim : checked->second) {
      const Count row = few.is_direct() ? axes.row_of(trial, claim.halvings) : trial - own;
      compare(claim.snr, expected.periodograms[own][row * std::ssize(axes.widths()) + claim.column],
              axes.period(row));
    }
  }
  if (polished != nullptr && !expected.flat)
    compare(polished->snr, expected.peaks.back().snr, polished->period);

  counted_until_ = now();
  allowance_ -= counted_until_ - start;
  seconds_per_sample_ = std::max(seconds_per_sample_, (counted_until_ - start) / samples);
}

}  // namespace pleat
