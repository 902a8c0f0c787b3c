#include "results/report/fold_panels.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pleat::picture {
namespace {

// In units of the noise of a bin.
constexpr double kClearPeak = 8;    // in a profile
constexpr double kClearStripe = 3;  // in a row of a plane

constexpr Count kFewestShownBins = 32;
constexpr Count kMostPlaneBins = 256;  // beyond which print cannot show them
constexpr Count kFewestShownRows = 8;
constexpr double kFewestAcrossPulse = 2;  // bins, at half height

Axis phase_axis() {
  return {"Phase (turns)", 0, 2};
}

bool is_dip(const Refinement& refined) {
  return !std::isnan(refined.duration);
}

/// What brings a dip, which is stored either way up, to point down.
double upright_sign(const Refinement& refined) {
  const auto [low, high] = std::ranges::minmax(refined.model);
  const double sum = std::reduce(refined.model.begin(), refined.model.end(), 0.0);
  return is_dip(refined) && sum / static_cast<double>(refined.model.size()) < (low + high) / 2 ? -1
                                                                                               : 1;
}

/// The rows as one, in `bins`, and still in units of its noise. NaN where none has data.
std::vector<double> joined_profile(const Refinement& refined, std::span<const float> rows,
                                   Count bins, bool has_gaps) {
  const Count stored = std::ssize(refined.profile);
  std::vector<double> sums(bins);
  std::vector<double> counts(bins);
  for (; !rows.empty(); rows = rows.subspan(stored)) {
    // A gap is stored as zeros. One or two may be the row's own baseline.
    const bool skips = has_gaps && std::ranges::count(rows.first(stored), 0.0F) > 2;
    for (Count i = 0; i < stored; ++i) {
      if (skips && rows[i] == 0) continue;
      sums[i * bins / stored] += rows[i];
      ++counts[i * bins / stored];
    }
  }
  const double sign = upright_sign(refined);
  for (Count i = 0; i < bins; ++i)
    sums[i] = counts[i] > 0 ? sign * sums[i] / std::sqrt(counts[i]) : NAN;
  return sums;
}

Bounds<double> model_range(const Refinement& refined, Count bins) {
  const auto [low, high] = std::ranges::minmax(joined_profile(refined, refined.model, bins, false));
  return {low, high};
}

/// Halved until the template is `height` tall, as far as its width allows.
Count shown_bins(const Refinement& refined, double height, Count most) {
  Count bins = std::ssize(refined.profile);
  for (; bins % 2 == 0 && bins >= 2 * kFewestShownBins; bins /= 2) {
    const auto [low, high] = model_range(refined, bins);
    const bool is_wide = refined.ducy.value * static_cast<double>(bins) >= 2 * kFewestAcrossPulse;
    if (bins <= most && (high - low >= height || !is_wide)) break;
  }
  return bins;
}

}  // namespace

Panel profile_panel(const Refinement& refined) {
  const Count stored = std::ssize(refined.profile);
  const Count bins = shown_bins(refined, kClearPeak, stored);
  const std::vector<double> profile = joined_profile(refined, refined.profile, bins, false);
  const std::vector<double> model = joined_profile(refined, refined.model, bins, false);
  const std::vector<double> edges = even_edges(0, 2, 2 * bins);
  Curve data{Curve::measured, "data"};
  const double at_ends = (model.front() + model.back()) / 2;
  Curve fit{Curve::fitted, "template", {0}, {at_ends}};
  for (Count i = 0; i < 2 * bins; ++i) {
    data.xs.insert(data.xs.end(), {edges[i], edges[i + 1]});
    data.ys.insert(data.ys.end(), 2, profile[i % bins]);
    fit.xs.push_back((edges[i] + edges[i + 1]) / 2);
    fit.ys.push_back(model[i % bins]);
  }
  fit.xs.push_back(2);
  fit.ys.push_back(at_ends);
  std::vector<double> both = profile;
  both.insert(both.end(), model.begin(), model.end());
  return {phase_axis(), axis_from_zero("Intensity (σ)", both), {fit, data}};
}

Panel plane_panel(const Refinement& refined, std::span<const float> plane, Axis axis,
                  std::span<const double> edges) {
  const Count stored = std::ssize(refined.profile);
  const Count all = std::ssize(edges) - 1;
  const Count bins = shown_bins(refined, kClearStripe * std::sqrt(all), kMostPlaneBins);
  const auto [low, high] = model_range(refined, bins);
  Count rows = all;
  while (!axis.counts && rows >= 2 * kFewestShownRows &&
         high - low < kClearStripe * std::sqrt(rows))
    rows = ceil_div(rows, 2);

  HeatMap map{.x_edges = even_edges(0, 2, 2 * bins), .y_edges = {edges.front()}};
  for (Count row = 0; row < rows; ++row) {
    const Interval own{row * all / rows, (row + 1) * all / rows};
    const std::vector<double> joined =
        joined_profile(refined, plane.subspan(own.begin * stored, own.size() * stored), bins, true);
    for (int turn = 0; turn < 2; ++turn)
      map.values.insert(map.values.end(), joined.begin(), joined.end());
    map.y_edges.push_back(edges[own.end]);
  }
  // The shades follow the pulse, and not the brightest cell, which may be interference.
  const double scale = 1.2 / std::sqrt(rows);
  const bool points_down = is_dip(refined);
  const double least = std::floor(std::fmin(scale * low, points_down ? -4 : -1));
  const double most = std::ceil(std::fmax(scale * high, points_down ? 1 : 4));
  map.white = points_down ? most : least;
  map.black = points_down ? least : most;
  axis.min = edges.front();
  axis.max = edges.back();
  return {phase_axis(), std::move(axis), {}, std::move(map)};
}

}  // namespace pleat::picture
