#include "candidates/refine/portraits.hpp"

#include <bit>
#include <numbers>

#include "base/maths/medians.hpp"

namespace pleat::refine {
namespace {

constexpr Bounds<double> kStoredBins{32, 1024};
constexpr double kBinSnr = 6;  // that the bins across a pulse keep

/// The most bins, a power of two, that have noise of their own.
Count resolved_bins(const FoldPlan& plan) {
  return static_cast<Count>(std::bit_floor(static_cast<std::uint64_t>(2 * plan.harmonics + 2)));
}

/// The factors that make bin b the sum of the `width` bins from b on, whitened and with noise of 1.
Harmonics whitened_boxcar(Count width, Count bins, std::span<const double> weights) {
  const double bin = 1 / static_cast<double>(bins);
  Harmonics factors = advance(static_cast<double>(width - 1) / 2 * bin, std::ssize(weights));
  double power = 0;
  for (Count i = 0; i < std::ssize(weights); ++i) {
    const double angle = std::numbers::pi * static_cast<double>(i + 1) * bin;
    const double height = std::sin(angle * static_cast<double>(width)) / std::sin(angle);
    factors[i] *= height * std::sqrt(weights[i]);
    if (weights[i] > 0) power += 2 * height * height;
  }
  for (auto& factor : factors) factor /= std::sqrt(power) * bin;
  return factors;
}

/// The level that a pulse stands on.
float baseline_of(std::span<const float> profile) {
  return static_cast<float>(median_of({profile.begin(), profile.end()}));
}

}  // namespace

Portraits::Portraits(const AlignedFold& fold, const PulseModel& model,
                     std::span<const double> weights)
    : fold_(&fold), weights_(weights) {
  const FoldPlan& plan = fold.cube().plan;
  const double across_pulse = std::max(1.5, std::pow(model.match.snr / kBinSnr, 2));
  const double wanted = std::clamp(across_pulse / model.ducy, kStoredBins.min, kStoredBins.max);
  bins_ = std::min(Count{1} << ceil_log2(static_cast<Count>(wanted)), resolved_bins(plan));
  response_ = whitened_boxcar(plan.bins / bins_, plan.bins, std::vector<double>(weights.size(), 1));
}

std::vector<float> Portraits::to_bins(Harmonics profile, double noise_share) {
  std::vector<float> stored(bins_);
  if (!(noise_share > 0)) return stored;
  for (Count i = 0; i < std::ssize(profile); ++i) profile[i] *= response_[i];
  const std::vector<double> fine = fold_->transformer().to_bins(profile);
  for (Count b = 0; b < bins_; ++b) {
    stored[b] = static_cast<float>(fine[b * std::ssize(fine) / bins_] / std::sqrt(noise_share));
  }
  return stored;
}

void Portraits::draw_profile(Harmonics profile, const Harmonics& pulse, Refinement& result) {
  // Whitening would put a dip on each side of the pulse. So it is undone for the template, at a
  // size that keeps its S/N, and evens out only the noise about that.
  WeightedMean weight;
  for (std::size_t i = 0; i < pulse.size(); ++i) weight.add(weights_[i], std::norm(pulse[i]));
  const double usual = weight.mean() > 0 ? weight.mean() : std::ranges::max(weights_);
  Harmonics plain = pulse;
  plain.resize(profile.size());
  for (std::size_t i = 0; i < profile.size(); ++i) {
    profile[i] = (profile[i] - plain[i]) * std::sqrt(weights_[i]) + plain[i] * std::sqrt(usual);
    plain[i] *= std::sqrt(usual);
  }
  result.profile = to_bins(std::move(profile), 1);
  result.model = to_bins(std::move(plain), 1);
  // A wide pulse fills half of the turn, and a sharp one rings, so it is the lower quartile.
  std::vector<float> heights = result.model;
  std::ranges::sort(heights);
  const float baseline = heights[heights.size() / 4];
  for (float& value : result.profile) value -= baseline;
  for (float& value : result.model) value -= baseline;
}

std::vector<float> Portraits::draw(const Plane& plane, Count most_rows) {
  const Count count = std::ssize(plane.rows);
  const Count rows = std::min(count, most_rows);
  std::vector<float> image;
  for (Count r = 0; r < rows; ++r) {
    Plane joined;
    double share = 0;
    for (Count i = r * count / rows; i < (r + 1) * count / rows; ++i) {
      joined.rows.push_back(plane.rows[i]);
      // A row that has a gap at the pulse still has the noise of its other samples.
      share += std::max(plane.shares[i], plane.fills.empty() ? 0 : plane.fills[i]);
    }
    Harmonics whitened = joined.total();
    for (std::size_t i = 0; i < whitened.size(); ++i) whitened[i] *= std::sqrt(weights_[i]);
    const std::vector<float> row = to_bins(std::move(whitened), share);
    const float baseline = baseline_of(row);
    for (const float value : row) image.push_back(value - baseline);
  }
  return image;
}

Peak best_boxcar(AlignedFold& fold, const Plane& plane, std::span<const double> weights) {
  const FoldPlan& plan = fold.cube().plan;
  const Harmonics total = plane.total();
  Peak best{.period = plan.guess.period, .width = 1, .bins = resolved_bins(plan)};
  const Count fine = plan.bins / best.bins;
  for (Count width = 1; 2 * width <= best.bins; width = std::max(width + 1, width * 5 / 4)) {
    Harmonics profile = whitened_boxcar(width * fine, plan.bins, weights);
    std::ranges::transform(profile, total, profile.begin(), std::multiplies());
    const std::vector<double> snrs = fold.transformer().to_bins(profile);
    for (Count b = 0; b < best.bins; ++b) {
      if (!(snrs[b * fine] > best.snr)) continue;
      best.snr = static_cast<float>(snrs[b * fine]);
      best.width = width;
      best.first_bin = b;
    }
  }
  return best;
}

}  // namespace pleat::refine
