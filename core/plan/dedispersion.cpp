#include "plan/dedispersion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/maths/moments.hpp"
#include "plan/trial_lists.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

constexpr Count kMostSubbands = 256;
/// Of a phase bin: the most that the channels of a sub-band may be spread over.
constexpr double kSubbandShare = 0.2;
constexpr double kLongestDelay = 1 << 30;  // samples of the store

std::int32_t i32(Count value) {
  return static_cast<std::int32_t>(value);
}

}  // namespace

float store_unit(Count channels) {
  return std::min(1000.0F, 0x1p31F / (kClipSigmas + 1) / static_cast<float>(channels));
}

std::vector<Count> channels_by_row(const SpectraHeader& header) {
  std::vector<Count> channels(header.channels());
  std::iota(channels.begin(), channels.end(), 0);
  std::stable_sort(channels.begin(), channels.end(),
                   [&](Count a, Count b) { return header.frequencies[a] > header.frequencies[b]; });
  return channels;
}

Count spectra_left(const SpectraHeader& header, double dm) {
  const Shape& shape = header.observation.shape;
  const double sweep = dm * sweep_per_dm(header.observation.band.value()) / shape.tsamp;
  return shape.samples - std::llround(std::min(sweep, 1e18));
}

DedispersionPlan::DedispersionPlan(const SpectraHeader& header, Request request)
    : request_(std::move(request)),
      band_(header.observation.band.value()),
      store_tsamp_(header.observation.shape.tsamp * static_cast<double>(request_.store_decimation)),
      shape_{spectra_left(header, request_.dms.back()) / decimation(),
             header.observation.shape.tsamp * static_cast<double>(decimation())} {
  for (const Count channel : channels_by_row(header)) {
    lags_.push_back(delay_per_dm(header.frequencies[channel], band_.highest) / store_tsamp_);
  }
  if (lags_.back() * request_.dms.back() > kLongestDelay) {
    throw LimitError("the sweep is over 2^30 samples; raise dedisperse.decimation");
  }

  Count best = request_.subbands.value_or(1);
  double least = HUGE_VAL;
  for (Count count = 1; !request_.subbands && count <= kMostSubbands; count *= 2) {
    arrange(count, false);
    if (additions() >= least) continue;
    least = additions();
    best = count;
  }
  arrange(best, request_.subbands.has_value());

  for (DmGroup& group : groups_) {
    // The shares hold on average. Where the roundings happen to add up, brute force takes over.
    for (Count dm = group.dms.begin; !request_.subbands && dm < group.dms.end; ++dm) {
      group.shares_subbands = group.shares_subbands && loss(dm) <= kMostDedispersionLoss;
    }
    const Count last = group.dms.end - 1;
    const Summation sums = summation({&last, 1});
    const Count halo = sums.steps.front().halo;
    const Count delay =
        *std::max_element(sums.delays.begin(), sums.delays.begin() + band_.channels);
    most_halo_ = std::max(most_halo_, halo);
    reach_ = std::max(reach_, delay + halo * request_.factor);
  }
}

double DedispersionPlan::resolution_at(double dm) const {
  return std::max(request_.resolution, channel_smearing(band_, dm));
}

/// Cuts the band into sub-bands of equal sweep, and the DMs into groups.
void DedispersionPlan::arrange(Count subbands, bool forced) {
  const double lag_across = lags_.back() / static_cast<double>(subbands);
  subbands_.clear();
  for (Count row = 0; row < std::ssize(lags_); ++row) {
    if (subbands_.empty() || lags_[row] - lags_[subbands_.back().begin] > lag_across) {
      subbands_.push_back({row, row});
    }
    subbands_.back().end = row + 1;
  }

  const std::vector<double>& dms = request_.dms;
  const Count brute_force = band_.channels * request_.factor;
  groups_.clear();
  for (Count first = 0; first < std::ssize(dms); first = groups_.back().dms.end) {
    const double resolution = resolution_at(dms[first]);
    const double width = 2 * kSubbandShare * resolution / (lag_across * store_tsamp_);
    const Count size =
        std::upper_bound(dms.begin(), dms.end(), dms[first] + width) - dms.begin() - first;
    // Delays are rounded twice, which costs too much when a sample is as wide as a pulse.
    const bool pays = 2 * shape_.tsamp <= resolution &&
                      brute_force + size * std::ssize(subbands_) < size * brute_force;
    if (subbands > 1 && (forced || pays)) {
      groups_.push_back({{first, first + size}, true});
    } else if (groups_.empty() || groups_.back().shares_subbands) {
      groups_.push_back({{first, first + 1}, false});
    } else {
      groups_.back().dms.end += 1;
    }
  }
}

double DedispersionPlan::additions() const {
  const Count brute_force = band_.channels * request_.factor;
  Count total = 0;
  for (const DmGroup& group : groups_) {
    total += group.shares_subbands ? brute_force + group.dms.size() * subbands()
                                   : brute_force * group.dms.size();
  }
  return static_cast<double>(total) / static_cast<double>(request_.dms.size());
}

float DedispersionPlan::gain() const {
  const double terms = static_cast<double>(band_.channels * request_.factor);
  return static_cast<float>(std::sqrt(static_cast<double>(request_.store_decimation) / terms) /
                            store_unit(band_.channels));
}

Summation DedispersionPlan::summation(std::span<const Count> dms) const {
  Summation summation;
  for (auto first = dms.begin(); first != dms.end();) {
    const DmGroup& group = *std::partition_point(
        groups_.begin(), groups_.end(), [&](const DmGroup& one) { return one.dms.end <= *first; });
    const auto last = std::lower_bound(first, dms.end(), group.dms.end);
    if (group.shares_subbands) {
      add_subbands(group, {first, last}, first - dms.begin(), summation);
    } else {
      add_brute_force({first, last}, first - dms.begin(), summation);
    }
    first = last;
  }
  return summation;
}

void DedispersionPlan::add_brute_force(std::span<const Count> dms, Count target,
                                       Summation& summation) const {
  const Count first = std::ssize(summation.sums);
  summation.steps.push_back({.of_channels = {first, first + std::ssize(dms)}});
  for (const Count dm : dms) {
    summation.sums.push_back(
        {0, i32(band_.channels), i32(std::ssize(summation.delays)), i32(target++)});
    for (const double lag : lags_)
      summation.delays.push_back(i32(std::llround(lag * request_.dms[dm])));
  }
}

void DedispersionPlan::add_subbands(const DmGroup& group, std::span<const Count> dms, Count target,
                                    Summation& summation) const {
  const double lowest = request_.dms[group.dms.begin];
  const double nominal = (lowest + request_.dms[group.dms.end - 1]) / 2;
  const Count first = std::ssize(summation.sums);
  const Count middle = first + subbands();
  Summation::Step step{{first, middle}, {middle, middle + std::ssize(dms)}};

  std::vector<std::int32_t> second_delays(dms.size() * subbands_.size());
  for (Count index = 0; index < subbands(); ++index) {
    const Interval rows = subbands_[index];
    const auto within = [&](Count row) {
      return std::llround(nominal * (lags_[row] - lags_[rows.begin]));
    };
    double mean_lag = 0;
    double mean_within = 0;
    for (Count row = rows.begin; row < rows.end; ++row) {
      mean_lag += lags_[row] / static_cast<double>(rows.size());
      mean_within += static_cast<double>(within(row)) / static_cast<double>(rows.size());
    }
    // In samples of the series: what the sub-band's channels still lack, on average.
    const auto remaining = [&](double dm) -> Count {
      const double lacking = std::max(0.0, dm * mean_lag - mean_within);
      return std::llround(lacking / static_cast<double>(request_.factor));
    };

    const Count common = remaining(lowest);
    summation.sums.push_back(
        {i32(rows.begin), i32(rows.size()), i32(std::ssize(summation.delays)), i32(index)});
    for (Count row = rows.begin; row < rows.end; ++row) {
      summation.delays.push_back(i32(within(row) + common * request_.factor));
    }
    for (Count i = 0; i < std::ssize(dms); ++i) {
      const Count delay = remaining(request_.dms[dms[i]]) - common;
      second_delays[i * subbands() + index] = i32(delay);
      step.halo = std::max(step.halo, delay);
    }
  }

  for (Count i = 0; i < std::ssize(dms); ++i) {
    summation.sums.push_back(
        {0, i32(subbands()), i32(std::ssize(summation.delays) + i * subbands()), i32(target + i)});
  }
  summation.delays.insert(summation.delays.end(), second_delays.begin(), second_delays.end());
  summation.steps.push_back(step);
}

std::vector<Count> DedispersionPlan::applied_delays(Count dm) const {
  const Summation sums = summation({&dm, 1});
  std::vector<Count> delays(sums.delays.begin(), sums.delays.begin() + band_.channels);
  for (Count index = 0; band_.channels + index < std::ssize(sums.delays); ++index) {
    for (Count row = subbands_[index].begin; row < subbands_[index].end; ++row) {
      delays[row] += sums.delays[band_.channels + index] * request_.factor;
    }
  }
  for (Count& delay : delays) delay *= request_.store_decimation;
  return delays;
}

double DedispersionPlan::loss(Count dm) const {
  // Widths are in spectra. Smearings add as variances, and S/N goes as the width to the -1/2.
  const auto stored = static_cast<double>(request_.store_decimation);
  const std::vector<Count> applied = applied_delays(dm);
  Moments errors;
  Moments roundings;  // that brute force has too
  for (std::size_t row = 0; row < applied.size(); ++row) {
    const double delay = request_.dms[dm] * lags_[row] * stored;
    errors.add(static_cast<double>(applied[row]) - delay);
    roundings.add(std::round(delay) - delay);
  }
  // A Gaussian of that width at half maximum, seen through a phase bin of that width.
  const double width = resolution_at(request_.dms[dm]) / store_tsamp_ * stored;
  const double pulse = width * width * (1 / (8 * std::log(2.0)) + 1.0 / 12);
  // A sample smears twice: when it is made, and when it is shared between phase bins.
  const auto sampling = [](Count spectra) { return static_cast<double>(spectra * spectra) / 6; };
  return 1 - std::pow((pulse + sampling(1) + roundings.variance()) /
                          (pulse + sampling(decimation()) + errors.variance()),
                      0.25);
}

}  // namespace pleat
