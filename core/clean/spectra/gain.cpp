#include "clean/spectra/gain.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/medians.hpp"
#include "base/parallel.hpp"
#include "clean/spectra/level_curve.hpp"
#include "clean/spectra/outliers.hpp"

namespace pleat {
namespace {

/// Cells on each side in a running median. A change that lasts no longer than this is an impulse.
constexpr Count kGainReach = 5;
constexpr Count kGainWindow = 2 * kGainReach + 1;
/// A change of the log of the variance counts if it is this large, and so many standard errors.
constexpr double kLeastGainChange = 0.1;
constexpr double kChangeSigmas = 6;
/// Regular changes are a pulsar's only if they move the mean by this much of a sample's noise, and
/// take up less than this share of the time.
constexpr double kLeastPulseHeight = 0.25;
constexpr double kMostPulseDuty = 1.0 / 3;

/// One channel's noise through time.
struct NoiseTrack {
  std::vector<Count> blocks;  // that have a variance
  std::vector<float> logs;    // of the smoothed variance, by block; empty if there are too few
  double centre = 0;          // their mean
  double level = 0;           // the median of the cells' means
  double least_change = 0;
  bool changes = false;
};

/// Of values that are not NaN. `share` is 0 to 1.
double quantile_of(std::vector<double> values, double share) {
  const auto at = values.begin() + std::llround(share * static_cast<double>(values.size() - 1));
  std::ranges::nth_element(values, at);
  return *at;
}

/// Keeps steps and slopes, and drops impulses. Near an end, a value is held between the nearest
/// whole window's median and where the trend leads from there.
std::vector<double> without_impulses(std::span<const double> values) {
  const Count count = std::ssize(values);
  std::vector<double> smooth(count);
  running_median(values, kGainWindow, {0, count}, smooth);
  const Count apart = std::min(kGainReach, count - kGainWindow);
  for (const Count way : {1, -1}) {
    const Count whole = way > 0 ? kGainReach : count - 1 - kGainReach;
    const double nearest = smooth[whole];
    const double slope =
        apart > 0 ? (nearest - smooth[whole + way * apart]) / static_cast<double>(apart) : 0;
    for (Count i = 1; i <= kGainReach; ++i) {
      const double trend = nearest + slope * static_cast<double>(i);
      smooth[whole - way * i] =
          std::clamp(values[whole - way * i], std::min(nearest, trend), std::max(nearest, trend));
    }
  }
  return smooth;
}

/// The variance within runs, to which drift and broad pulses add nothing. NaN if it is unknown.
double log_noise_of(const CellStatistics& cell) {
  if (cell.count < kRunSpectra || !(cell.variance > 0)) return NAN;
  const double within = cell.variance - cell.run_variance;
  return std::log(within > 0 ? within * kRunSpectra / (kRunSpectra - 1) : cell.variance);
}

class GainFollower {
 public:
  GainFollower(const SpectraHeader& header, Count block, std::span<const CellStatistics> cells,
               int threads)
      : cells_(cells),
        threads_(threads),
        channels_(header.channels()),
        blocks_(std::ssize(cells) / channels_),
        length_(static_cast<double>(header.observation.shape.samples) / static_cast<double>(block)),
        tracks_(channels_),
        band_(blocks_) {}

  FollowedGain run() {
    for_each_channel([&](Count c) { track_noise(c); });
    std::vector<double> least_changes;
    for (const NoiseTrack& track : tracks_) {
      if (!track.logs.empty()) least_changes.push_back(track.least_change);
    }
    if (least_changes.empty()) return {};
    parallel_for(blocks_, threads_, [&](Count b, int) { band_[b] = shared_change(b); });
    const auto [low, high] = std::ranges::minmax(band_);
    const double noise =
        median_of(least_changes) / std::sqrt(static_cast<double>(least_changes.size()));
    const bool band_changes = high - low > std::max(kLeastGainChange, 2 * noise);
    if (!band_changes && std::ranges::none_of(tracks_, &NoiseTrack::changes)) return {};
    if (band_pulses()) return {};

    const std::vector<float> zeros(cells_.size());
    const std::vector<float> ones(cells_.size(), 1);
    result_ = {.drift = {zeros, zeros, zeros, ones},
               .cells = {cells_.begin(), cells_.end()},
               .followed = std::vector<std::uint8_t>(channels_),
               .loudness = std::vector<double>(channels_),
               .trust = ones};
    for_each_channel([&](Count c) {
      if (tracks_[c].logs.empty() || !(band_changes || tracks_[c].changes)) return;
      result_.followed[c] = 1;
      follow_noise(c);
      follow_level(c);
    });
    return std::move(result_);
  }

 private:
  [[nodiscard]] Count cell(Count block, Count channel) const { return block * channels_ + channel; }

  void for_each_channel(const std::function<void(Count)>& body) const {
    constexpr Count kGroup = 16;  // neighbours, which share cache lines
    parallel_pieces(channels_, kGroup, threads_, [&](Interval group, int) {
      for (Count c = group.begin; c < group.end; ++c) body(c);
    });
  }

  void track_noise(Count c) {
    NoiseTrack& track = tracks_[c];
    std::vector<double> logs;
    std::vector<double> means;
    double count = 0;
    for (Count b = 0; b < blocks_; ++b) {
      const double log = log_noise_of(cells_[cell(b, c)]);
      if (std::isnan(log)) continue;
      track.blocks.push_back(b);
      logs.push_back(log);
      means.push_back(cells_[cell(b, c)].mean);
      count += cells_[cell(b, c)].count;
    }
    const Count known = std::ssize(logs);
    if (known < kGainWindow) return;
    track.level = median_of(std::move(means));
    const double error = std::max(std::sqrt(2 * static_cast<double>(known) / count),
                                  spread_of(rises_of(logs)).sigma / std::sqrt(2));
    track.least_change =
        std::max(kLeastGainChange, kChangeSigmas * kMedianError * error / std::sqrt(kGainWindow));
    const std::vector<double> smooth = without_impulses(logs);
    const double usual = median_of(smooth);
    track.changes =
        std::any_of(smooth.begin() + kGainReach, smooth.end() - kGainReach,
                    [&](double log) { return std::abs(log - usual) > track.least_change; });
    for (Count b = 0, i = 0; b < blocks_; ++b) {
      if (i + 1 < known && track.blocks[i + 1] == b) ++i;
      track.logs.push_back(static_cast<float>(smooth[i]));
      track.centre += smooth[i] / static_cast<double>(blocks_);
    }
  }

  [[nodiscard]] std::vector<double> changes_in(Count b) const {
    std::vector<double> changes;
    for (const NoiseTrack& track : tracks_) {
      if (!track.logs.empty()) changes.push_back(track.logs[b] - track.centre);
    }
    return changes;
  }

  /// The change that three quarters of the channels share.
  [[nodiscard]] double shared_change(Count b) const {
    const std::vector<double> changes = changes_in(b);
    return std::clamp(0.0, quantile_of(changes, 0.25), quantile_of(changes, 0.75));
  }

  /// A very bright, slow pulsar does change the variance, by its own noise or by saturating.
  [[nodiscard]] bool band_pulses() const {
    std::vector<double> scores(blocks_);
    parallel_for(blocks_, threads_, [&](Count b, int) { scores[b] = median_of(changes_in(b)); });
    const Spread usual = spread_of(scores);
    for (Count b = 0; b < blocks_; ++b) {
      const double score =
          std::abs(scores[b] - usual.centre) / std::max(usual.sigma, kLeastGainChange / 8);
      // All alike, so that a pulse is timed by its start. The top of a broad one is ill defined.
      scores[b] =
          score > kPulseScore && std::abs(rise_in(b)) > kLeastPulseHeight ? 2 * kPulseScore : 0;
    }
    const auto on = static_cast<double>(blocks_ - std::ranges::count(scores, 0.0));
    return on < kMostPulseDuty * static_cast<double>(blocks_) && has_regular_pulses(scores);
  }

  /// Of the band's mean above what is usual, in units of a sample's noise.
  [[nodiscard]] double rise_in(Count b) const {
    std::vector<double> rises;
    for (Count c = 0; c < channels_; ++c) {
      const NoiseTrack& track = tracks_[c];
      if (track.logs.empty() || cells_[cell(b, c)].count == 0) continue;
      rises.push_back((cells_[cell(b, c)].mean - track.level) / std::exp(track.centre / 2));
    }
    return median_of(std::move(rises));
  }

  // What the band shares is taken for gain, which scales a pulsar too, so dividing it out is best.
  // What a channel has beyond that is taken for added noise, and so weighted by inverse variance.
  void follow_noise(Count c) {
    const NoiseTrack& track = tracks_[c];
    std::vector<double> own;
    own.reserve(track.blocks.size());
    for (const Count b : track.blocks) own.push_back(track.logs[b] - band_[b]);
    const double usual = median_of(own);
    result_.loudness[c] = usual - quantile_of(std::move(own), 0.1);
    for (Count b = 0; b < blocks_; ++b) {
      const double change = track.logs[b] - usual;
      const double excess = std::min(change, change - band_[b]) - track.least_change;
      result_.drift.weights[cell(b, c)] = static_cast<float>(std::exp(-change / 2));
      result_.trust[cell(b, c)] = static_cast<float>(std::exp(-std::max(excess, 0.0) / 2));
    }
  }

  /// Cuts the channel where its mean jumps, and takes a curve off each stretch.
  void follow_level(Count c) {
    const NoiseTrack& track = tracks_[c];
    const Count known = std::ssize(track.blocks);
    std::vector<LevelPoint> points;
    std::vector<double> means;
    for (const Count b : track.blocks) {
      const CellStatistics& own = cells_[cell(b, c)];
      const auto start = static_cast<double>(b);
      const double noise = std::exp(track.logs[b] / 2.0);
      points.push_back({(start + std::min(start + 1, length_)) / 2, own.mean,
                        noise / std::sqrt(own.count), noise});
      means.push_back(own.mean);
    }
    const std::vector<double> smooth = without_impulses(means);
    const std::vector<double> rises = rises_of(means);
    std::vector<double> trend(rises.size(), median_of(rises));
    if (std::ssize(rises) >= kGainWindow) trend = without_impulses(rises);
    const auto rise_error = [&](Count i) {
      return std::hypot(points[i].error, points[i + 1].error);
    };
    std::vector<double> surprises(rises.size());
    for (Count i = 0; i + 1 < known; ++i) surprises[i] = (rises[i] - trend[i]) / rise_error(i);
    const double limit = kChangeSigmas * std::max(spread_of(surprises).sigma, 1.0);
    // Between points i and i + 1. The edges of an impulse are not in the running median.
    const auto jumps = [&](Count i) {
      return i >= 0 && i + 1 < known && std::abs(surprises[i]) > limit &&
             (smooth[i + 1] - smooth[i]) / rises[i] > 0.5;
    };

    std::vector<LevelPoint> stretch;
    Count first_block = 0;
    for (Count i = 0; i < known; ++i) {
      // A jump inside a cell shows on both its sides. One that shows once may be in either cell.
      const bool holds_jump =
          (jumps(i - 1) && (jumps(i) || !jumps(i - 2))) || (jumps(i) && !jumps(i + 1));
      double slope = 0;  // the steepest nearby, as a running median cuts the top off a swing
      for (Count k = std::max<Count>(i - kGainReach, 0); k < std::min(i + kGainReach, known - 1);
           ++k) {
        slope = std::max(slope, std::abs(trend[k]));
      }
      const bool is_impulse =
          std::abs(means[i] - smooth[i]) > limit * points[i].error + kGainReach * slope;
      if (holds_jump) result_.cells[cell(track.blocks[i], c)] = {};
      if (!holds_jump && !is_impulse) stretch.push_back(points[i]);
      if (i + 1 < known && !jumps(i)) continue;
      if (stretch.empty()) stretch.push_back(points[i]);
      const Count end_block = i + 1 < known ? track.blocks[i] + 1 : blocks_;
      take_off(LevelCurve(stretch), c, {first_block, end_block});
      first_block = end_block;
      stretch.clear();
    }
  }

  void take_off(const LevelCurve& level, Count c, Interval blocks) {
    Drift& drift = result_.drift;
    for (Count b = blocks.begin; b < blocks.end; ++b) {
      const auto time = static_cast<double>(b);
      const double start = level.at(time);
      const double rise = level.at(time + 1) - start;
      const double curve = 2 * rise - 4 * (level.at(time + 0.5) - start);
      const double slope = rise - curve;
      const Count i = cell(b, c);
      drift.levels[i] = static_cast<float>(start);
      drift.slopes[i] = static_cast<float>(slope);
      drift.curves[i] = static_cast<float>(curve);

      CellStatistics& own = result_.cells[i];
      const double share = std::min(length_ - time, 1.0);
      const double weight = drift.weights[i];
      const double of_slope = std::pow(rise * share, 2) / 12;
      const auto steadied = [&](double variance) {
        return static_cast<float>((variance > of_slope ? variance - of_slope : variance) * weight *
                                  weight);
      };
      own.mean =
          static_cast<float>((own.mean - start - share * (slope / 2 + share * curve / 3)) * weight);
      own.variance = steadied(own.variance);
      own.run_variance = steadied(own.run_variance);
    }
  }

  std::span<const CellStatistics> cells_;
  int threads_;
  Count channels_;
  Count blocks_;
  double length_;  // blocks, of which the last may be a part
  std::vector<NoiseTrack> tracks_;
  std::vector<double> band_;  // by block: the shared change in the log of the variance
  FollowedGain result_;
};

}  // namespace

FollowedGain follow_gain(const SpectraHeader& header, Count block,
                         std::span<const CellStatistics> cells, int threads) {
  // The variance of single bits follows from their mean, whatever the gain.
  if (header.bits == 1 && header.encoding == Encoding::bytes) return {};
  return GainFollower(header, block, cells, threads).run();
}

}  // namespace pleat
