#include "plan/dedispersion.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <ranges>

#include "base/errors.hpp"
#include "base/maths/moments.hpp"
#include "plan/trial_lists.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

constexpr Count kMostSubbands = 256;
/// The noise of a mean of more would be too faint for 16 bits.
constexpr Count kMostSubbandRows = 64;
/// Writing a sub-band's sample and reading it back takes as long as this many additions.
constexpr double kSubbandCost = 8;
/// A GPU's work-item makes this many sums at once, and a group of them usually a tile of so many.
constexpr Count kSumsAtOnce = 4;
constexpr Count kSumsInTile = 16;
/// Bringing a sample into a tile takes as long as this many additions.
constexpr double kTileCost = 8;
/// Of the loss. The rest is for roundings that happen to add up.
constexpr double kPlannedShare = 0.85;
/// Of the error in delay at a DM halfway between two that are made: what a rough plan may add.
constexpr double kRoughShare = 0.25;
constexpr double kLongestDelay = 1 << 30;  // samples of the store

std::int32_t i32(Count value) {
  return static_cast<std::int32_t>(value);
}

/// For a value that is not negative. It is several times as fast as std::llround.
Count nearest_whole(double value) {
  const double raised = value + 0.5;
  return static_cast<Count>(raised);
}

// Widths are in spectra. Smearings add as variances, and S/N goes as the width to the -1/2.

/// A sample smears twice: when it is made, and when it is shared between phase bins.
double sampling_variance(double spectra) {
  return spectra * spectra / 6;
}

double rounding_variance(double spectra) {
  return spectra * spectra / 12;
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
      shape_{spectra_left(header, request_.dms.back()) / decimation(),
             header.observation.shape.tsamp * static_cast<double>(decimation())} {
  const double strongest = request_.spectral_index < 0 ? band_.lowest : band_.highest;
  for (const Count channel : channels_by_row(header)) {
    const double frequency = header.frequencies[channel];
    lags_.push_back(delay_per_dm(frequency, band_.highest) / shape_.tsamp);
    weights_.push_back(std::pow(frequency / strongest, request_.spectral_index));
    power_ += weights_.back() * weights_.back();
  }
  if (lags_.back() * request_.dms.back() * static_cast<double>(request_.factor) > kLongestDelay) {
    throw LimitError("the sweep is over 2^30 samples; raise dedisperse.decimation");
  }

  Count best = request_.subbands.value_or(1);
  double least = HUGE_VAL;
  for (Count parts = 1; !request_.subbands && parts <= kMostSubbands; parts += ceil_div(parts, 3)) {
    cut_band(parts);
    group_dms(false);
    double total = 0;
    for (const DmGroup& group : groups_) total += cost(group);
    if (total >= least) continue;
    least = total;
    best = parts;
  }
  cut_band(best);
  group_dms(true);
  find_reach();
}

std::optional<DedispersionPlan> DedispersionPlan::rough(Count stride) const {
  if (request_.subbands == 1) return std::nullopt;
  const std::vector<double>& dms = request_.dms;
  const double gaps = kRoughShare * lags_.back() / std::sqrt(12 * lag_variance_);
  DedispersionPlan plan = *this;
  plan.groups_ = {groups_.front()};
  for (const DmGroup& next : groups_ | std::views::drop(1)) {
    const Interval both{plan.groups_.back().dms.begin, next.dms.end};
    const double first = dms[both.begin];
    const double gap = static_cast<double>(stride) * (dms[both.begin + 1] - first);
    // What is hardly dispersed must not be smeared.
    if (dms[both.end - 1] - first <= std::min({gaps * gap, first, widest_span()})) {
      plan.groups_.back() = group_of(both, 1);
    } else {
      plan.groups_.push_back(next);
    }
  }
  if (plan.groups_.size() == groups_.size()) return std::nullopt;
  plan.find_reach();
  return plan;
}

/// Of a group's DMs, in pc/cm^3.
double DedispersionPlan::widest_span() const {
  return static_cast<double>(kMostHalo - 4) / 2 / lags_.back();
}

void DedispersionPlan::find_reach() {
  for (const DmGroup& group : groups_) {
    for (const Subband& subband : subbands_) {
      const Shift last = shift(group, group.dms.end - 1, subband);
      reach_ = std::max(reach_, delay(group, subband.rows.end - 1, last) * request_.factor);
    }
  }
}

/// Into parts of equal sweep, and those again if they have too many rows.
void DedispersionPlan::cut_band(Count parts) {
  const double across = lags_.back() / static_cast<double>(parts);
  subbands_.clear();
  for (Count row = 0; row < std::ssize(lags_); ++row) {
    if (subbands_.empty() || subbands_.back().rows.size() == kMostSubbandRows ||
        lags_[row] - lags_[subbands_.back().rows.begin] > across)
      subbands_.push_back({{row, row}});
    subbands_.back().rows.end = row + 1;
  }
  lag_variance_ = 0;
  most_rows_ = 0;
  for (Subband& subband : subbands_) {
    Moments lags;
    const double first = lags_[subband.rows.begin];
    for (Count row = subband.rows.begin; row < subband.rows.end; ++row)
      lags.add(lags_[row] - first, weights_[row] * weights_[row]);
    subband.lag = first + lags.sum / lags.count;
    lag_variance_ += std::max(0.0, lags.squares_about_mean()) / power_;
    most_rows_ = std::max(most_rows_, subband.rows.size());
  }
}

/// Groups are sized by the loss that they should have. With `is_exact`, one that has more is cut.
void DedispersionPlan::group_dms(bool is_exact) {
  groups_.clear();
  for (Count first = 0; first < std::ssize(request_.dms); first = groups_.back().dms.end) {
    DmGroup group = widest_group(first);
    for (Count dm = first; is_exact && group.dms.size() > 1 && dm < group.dms.end; ++dm) {
      if (loss(group, dm) <= kMostDedispersionLoss) continue;
      const Count size = group.dms.size();
      group = group_of({first, first + (size > kSumsAtOnce ? size - kSumsAtOnce : size / 2)},
                       size > 2 * kSumsAtOnce ? group.phases : 2);
      dm = first - 1;
    }
    groups_.push_back(group);
  }
}

DedispersionPlan::DmGroup DedispersionPlan::widest_group(Count first) const {
  const std::vector<double>& dms = request_.dms;
  DmGroup best = group_of({first, first + 1}, 1);
  if (request_.subbands == 1) return best;
  const auto sample = static_cast<double>(decimation());
  const double pulse = pulse_variance(dms[first]);
  const double allowed = (pulse + sampling_variance(1) + rounding_variance(1)) /
                         std::pow(1 - kPlannedShare * kMostDedispersionLoss, 4);
  for (const Count phases : {1, 2}) {
    const double spare = allowed - pulse - sampling_variance(sample) - rounding_variance(sample) -
                         rounding_variance(sample / static_cast<double>(phases));
    if (!(spare > 0)) continue;
    const double width = std::min(2 * std::sqrt(spare / lag_variance_) / sample, widest_span());
    const Count most = std::ranges::upper_bound(dms, dms[first] + width) - dms.begin() - first;
    for (const Count multiple : {kSumsAtOnce, kSumsInTile}) {
      const bool is_cut = most > multiple && first + most < std::ssize(dms);
      const Count size = is_cut ? most / multiple * multiple : most;
      const DmGroup group = group_of({first, first + size}, phases);
      if (cost(group) * static_cast<double>(best.dms.size()) <
          cost(best) * static_cast<double>(size))
        best = group;
    }
  }
  return best;
}

DedispersionPlan::DmGroup DedispersionPlan::group_of(Interval dms, Count phases) const {
  return {dms, std::midpoint(request_.dms[dms.begin], request_.dms[dms.end - 1]),
          dms.size() > 1 ? phases : 1};
}

const DedispersionPlan::DmGroup& DedispersionPlan::group_with(Count dm) const {
  return *std::ranges::partition_point(groups_,
                                       [&](const DmGroup& own) { return own.dms.end <= dm; });
}

/// In additions for each sample.
double DedispersionPlan::cost(const DmGroup& group) const {
  const auto subbands = static_cast<double>(subbands_.size());
  const auto tiles = static_cast<double>(ceil_div(group.dms.size(), kSumsInTile));
  const double each_phase = (1 + kTileCost / kSumsInTile) * static_cast<double>(band_.channels) +
                            (kSubbandCost + kTileCost * tiles) * subbands;
  return static_cast<double>(group.phases) * each_phase +
         static_cast<double>(group.dms.size()) * subbands;
}

/// Of a Gaussian as wide at half maximum as the resolution or the smearing in a channel, seen
/// through a phase bin of that width.
double DedispersionPlan::pulse_variance(double dm) const {
  const double width = std::max(request_.resolution, channel_smearing(band_, dm)) / shape_.tsamp *
                       static_cast<double>(decimation());
  return width * width * (1 / (8 * std::log(2.0)) + 1.0 / 12);
}

Count DedispersionPlan::delay(const DmGroup& group, Count row, const Shift& shift) const {
  return nearest_whole(group.nominal * lags_[row] + 0.5 * static_cast<double>(shift.phase)) +
         shift.samples;
}

DedispersionPlan::Shift DedispersionPlan::shift(const DmGroup& group, Count dm,
                                                const Subband& subband) const {
  const Count steps = std::llround(static_cast<double>(group.phases) *
                                   (request_.dms[dm] - group.nominal) * subband.lag);
  const Count phase = steps & (group.phases - 1);
  const Shift own{phase, (steps - phase) / group.phases};
  // The top of the band has no earlier samples to take.
  if (delay(group, subband.rows.begin, own) >= 0) return own;
  return {0, -delay(group, subband.rows.begin, {})};
}

double DedispersionPlan::additions() const {
  Count total = 0;
  for (const DmGroup& group : groups_)
    total += group.phases * band_.channels + group.dms.size() * std::ssize(subbands_);
  return static_cast<double>(total) / static_cast<double>(request_.dms.size());
}

std::vector<float> DedispersionPlan::row_gains() const {
  std::vector<float> gains;
  if (request_.factor == 1 && request_.spectral_index == 0) return gains;
  for (const double weight : weights_)
    gains.push_back(static_cast<float>(weight / static_cast<double>(request_.factor)));
  return gains;
}

float DedispersionPlan::subband_gain() const {
  return 1 / static_cast<float>(most_rows_);
}

float DedispersionPlan::series_gain() const {
  return static_cast<float>(std::sqrt(static_cast<double>(decimation()) / power_) /
                            store_unit(band_.channels) / subband_gain());
}

double DedispersionPlan::rounding() const {
  const auto channels =
      static_cast<double>(2 * band_.channels);  // in the store, and once decimated
  return series_gain() * std::sqrt(rounding_variance(1) * static_cast<double>(subbands_.size()) +
                                   rounding_variance(subband_gain()) * channels);
}

Summation DedispersionPlan::summation(std::span<const Count> dms, Count most_lead) const {
  Summation summation;
  for (const Subband& subband : subbands_) summation.of_channels.push_back({subband.rows.size()});
  for (auto first = dms.begin(); first != dms.end();) {
    const DmGroup& group = group_with(*first);
    const auto last = std::lower_bound(first, dms.end(), group.dms.end);
    add_group(group, {first, last}, first - dms.begin(), most_lead, summation);
    first = last;
  }
  return summation;
}

/// Each copy of a sub-band is summed only if it is needed.
void DedispersionPlan::add_group(const DmGroup& group, std::span<const Count> dms, Count target,
                                 Count most_lead, Summation& summation) const {
  const Count size = std::ssize(subbands_);
  SumFamily& series = summation.of_subbands.emplace_back(
      SumFamily{size, std::vector<SumTerm>(dms.size() * size), std::vector<Count>(dms.size())});
  std::iota(series.targets.begin(), series.targets.end(), target);
  for (Count index = 0; index < size; ++index) {
    const Subband& subband = subbands_[index];
    SumFamily& copies = summation.of_channels[index];
    std::array<std::optional<SumTerm>, 2> made;  // by phase: its row, and the shift that it has
    for (Count i = 0; i < std::ssize(dms); ++i) {
      const Shift own = shift(group, dms[i], subband);
      std::optional<SumTerm>& copy = made.at(own.phase);
      if (!copy) {
        Count lead = 0;
        if (!copies.targets.empty())
          lead = delay(group, subband.rows.begin, own) -
                 copies.terms_of(std::ssize(copies.targets) - 1).front().delay;
        const Shift early{own.phase,
                          own.samples - (lead > most_lead ? 0 : std::max<Count>(lead, 0))};
        copy = {i32(summation.subband_rows), i32(early.samples)};
        copies.targets.push_back(summation.subband_rows++);
        for (Count row = subband.rows.begin; row < subband.rows.end; ++row)
          copies.terms.push_back({i32(row), i32(delay(group, row, early))});
      }
      series.terms[i * size + index] = {copy->row, i32(own.samples - copy->delay)};
      summation.halo = std::max(summation.halo, own.samples - copy->delay);
    }
  }
}

std::vector<Count> DedispersionPlan::applied_delays(Count dm) const {
  const DmGroup& group = group_with(dm);
  std::vector<Count> delays;
  for (const Subband& subband : subbands_) {
    const Shift own = shift(group, dm, subband);
    for (Count row = subband.rows.begin; row < subband.rows.end; ++row)
      delays.push_back(delay(group, row, own) * decimation());
  }
  return delays;
}

double DedispersionPlan::loss(Count dm) const {
  return loss(group_with(dm), dm);
}

double DedispersionPlan::loss(const DmGroup& group, Count dm) const {
  const auto sample = static_cast<double>(decimation());
  Moments errors;
  Moments roundings;  // that brute force has too
  for (const Subband& subband : subbands_) {
    const Shift own = shift(group, dm, subband);
    for (Count row = subband.rows.begin; row < subband.rows.end; ++row) {
      const double exact = request_.dms[dm] * lags_[row] * sample;
      const double weight = weights_[row] * weights_[row];
      errors.add(static_cast<double>(delay(group, row, own)) * sample - exact, weight);
      roundings.add(static_cast<double>(nearest_whole(exact)) - exact, weight);
    }
  }
  const double pulse = pulse_variance(request_.dms[dm]);
  return 1 - std::pow((pulse + sampling_variance(1) + roundings.variance()) /
                          (pulse + sampling_variance(sample) + errors.variance()),
                      0.25);
}

}  // namespace pleat
