#include "clean/spectra/flagging.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "base/errors.hpp"
#include "base/log.hpp"
#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"
#include "base/parallel.hpp"
#include "clean/spectra/gain.hpp"
#include "clean/spectra/outliers.hpp"

namespace pleat {
namespace {

constexpr double kDefaultBlockSeconds = 1;
constexpr Bounds<double> kDefaultBlockSpectra{16 * kRunSpectra, 1 << 17};
constexpr Count kUsualCellLimit = Count{1} << 22;
constexpr Count kCellLimit = Count{1} << 25;
/// A channel or a block with more than this share of outliers is flagged whole.
constexpr double kSpoiltShare = 0.3;
/// Regular outliers in this share of the channels are taken for a pulsar.
constexpr double kPulsarShare = 0.25;
/// The least standard deviation assumed for a block's mean score. Without it, a wide band would
/// show up the single pulses of ordinary pulsars.
constexpr double kLeastBlockSpread = 0.15;
/// The median of the worst of a cell's three scores, in noise.
constexpr double kUsualWorst = 1.3;
/// How much more a broadband pulse may raise the score of one channel than that of the median one.
constexpr double kBroadbandSpread = 5;
/// A pulse is spared if it covers one in so many of the channels.
constexpr Count kBandInScintles = 16;
/// The share of a cell's runs that must miss no sample, for their variance to be used.
constexpr float kLeastWholeRuns = 0.75F;

/// The divisor of `interval` that is nearest to `wanted` and at least `least`, or else a multiple.
Count block_for_mask(Count interval, Count wanted, Count least) {
  const auto misfit = [&](Count block) {
    return std::abs(std::log(static_cast<double>(block) / static_cast<double>(wanted)));
  };
  Count best = round_up(least, interval);
  for (Count parts = 2; interval / parts >= std::max(least, wanted / 2); ++parts) {
    if (interval % parts == 0 && misfit(interval / parts) < misfit(best)) best = interval / parts;
  }
  return best;
}

/// Whether all its samples are the same, but for rounding.
bool is_constant(const CellStatistics& cell) {
  return std::sqrt(cell.variance) <= 1e-8F * std::abs(cell.mean);
}

/// Scores take a cell to have as many runs as its samples would make. Scattered losses leave fewer.
CellStatistics allowing_for_broken_runs(CellStatistics cell) {
  const float assumed = std::floor(cell.count / kRunSpectra);
  if (cell.runs < std::max(kLeastWholeRuns * assumed, 2.0F)) {
    cell.run_variance = NAN;
  } else if (cell.runs < assumed) {
    cell.run_variance *= cell.runs / (cell.runs - 1) * (assumed - 1) / assumed;
  }
  return cell;
}

class Flagger {
 public:
  Flagger(const SpectraHeader& header, Count block, std::span<const CellStatistics> cells,
          const CleanSettings& settings, int threads)
      : header_(header),
        cells_(cells),
        settings_(settings),
        threads_(threads),
        channels_(header.channels()),
        blocks_(std::ssize(cells) / channels_),
        cleaning_{.block = block,
                  .means = std::vector<float>(channels_),
                  .gains = std::vector<float>(channels_),
                  .flagged = std::vector<std::uint8_t>(cells.size()),
                  .fills = std::vector<float>(cells.size()),
                  .zero_dm = settings.zero_dm} {}

  void flag_listed_channels() {
    for (const Bounds<Count>& listed : settings_.channels) {
      if (listed.max >= channels_) {
        throw InputError("{}: has channels 0 to {}, so channel {} cannot be flagged",
                         header_.observation.path, channels_ - 1, listed.max);
      }
      for (Count c = listed.min; c <= listed.max; ++c) flag_channel(c);
    }
  }

  /// A cell is flagged if any interval that it overlaps is.
  void flag_masked_cells(const Mask& mask) {
    const Count last = std::ssize(mask.flagged) / channels_ - 1;
    for (Count b = 0; b < blocks_; ++b) {
      const Interval spectra = spectra_of(b);
      for (Count i = std::min((mask.skipped + spectra.begin) / mask.block, last);
           i <= std::min((mask.skipped + spectra.end - 1) / mask.block, last); ++i) {
        for (Count c = 0; c < channels_; ++c) {
          if (mask.flagged[i * channels_ + c]) flagged(b, c) = 1;
        }
      }
    }
  }

  /// Missing cells and, where flagging is automatic, those that dropped out or saturated.
  void flag_empty_cells() {
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      const CellStatistics& cell = cells_[i];
      if (cell.count == 0 || !std::isfinite(cell.mean + cell.variance) ||
          (settings_.flag_sigma > 0 && cell.count >= kRunSpectra && is_constant(cell))) {
        cleaning_.flagged[i] = 1;
      }
    }
  }

  /// From here on, cells are seen as they would be with a steady gain.
  void steady_cells() {
    steadied_.resize(cells_.size());
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (!cleaning_.flagged[i]) steadied_[i] = allowing_for_broken_runs(cells_[i]);
    }
    gain_ = follow_gain(header_, cleaning_.block, steadied_, threads_);
    if (!gain_.drift.empty()) steadied_ = std::move(gain_.cells);
    cells_ = steadied_;
    for (std::size_t i = 0; i < cells_.size(); ++i) {
      if (cells_[i].count == 0) cleaning_.flagged[i] = 1;
    }
  }

  /// By cell. Those of a channel that stands out are all outliers, even if they are flagged.
  std::vector<std::uint8_t> find_outliers(Broadband broadband) {
    std::vector<ChannelTraits> traits(channels_);
    std::vector<CellScore> scores(cells_.size());  // channel by channel
    for_each_channel([&](Count c, std::span<const CellStatistics> cells) {
      traits[c] = score_cells(cells, std::span(scores).subspan(c * blocks_, blocks_));
      if (has_gain_curve(c)) traits[c].loudness = gain_.loudness[c];
    });
    std::vector<std::uint8_t> marks(cells_.size());
    const std::vector<double> channel_scores = score_channels(traits);
    std::vector<Count> good;
    for (Count c = 0; c < channels_; ++c) {
      if (channel_scores[c] > settings_.flag_sigma) {
        mark_channel(c, marks);
      } else if (!std::isnan(traits[c].variance)) {
        good.push_back(c);
      }
    }
    const auto pulsing = std::ranges::count_if(good, [&](Count c) { return traits[c].pulses; });
    if (broadband == Broadband::spared) {
      discount_broadband(good, scores);
      mark_outlying_cells(good, scores, marks);
    } else if (static_cast<double>(pulsing) > kPulsarShare * static_cast<double>(good.size())) {
      log::info("{}: strong pulses come at regular intervals, so only whole channels are flagged",
                header_.observation.path);
    } else {
      mark_outlying_cells(good, scores, marks);
      mark_outlying_blocks(good, scores, marks);
    }
    return marks;
  }

  /// Interference falls under the pulses only by chance. So a channel whose outliers go with them
  /// more often than that is left with those that are there `between` them too.
  void spare_pulses(std::span<std::uint8_t> outliers, std::span<const std::uint8_t> between,
                    double chance) {
    for (Count c = 0; c < channels_; ++c) {
      double all = 0;
      std::vector<Count> gone;
      for (Count i = c; i < std::ssize(outliers); i += channels_) {
        if (!outliers[i] || cleaning_.flagged[i]) continue;
        all += 1;
        if (!between[i]) gone.push_back(i);
      }
      const double gain = gain_of_hits(static_cast<double>(gone.size()), all, chance);
      if (!is_shown(gain, static_cast<double>(channels_))) continue;
      for (const Count i : gone) outliers[i] = 0;
      cleaning_.given_back += std::ssize(gone);
    }
  }

  void flag(std::span<const std::uint8_t> cells) {
    std::ranges::transform(cleaning_.flagged, cells, cleaning_.flagged.begin(), std::bit_or());
  }

  Cleaning finish() {
    flatten_band();
    const auto needs_drift = [&](Count c) { return has_gain_curve(c) && cleaning_.gains[c] != 0; };
    if (std::ranges::any_of(std::views::iota(Count{0}, channels_), needs_drift)) weight_cells();
    summarise();
    if (cleaning_.summary.flagged_channels == channels_) {
      throw InputError("{}: nothing is left to search: all data are flagged, constant or missing",
                       header_.observation.path);
    }
    return std::move(cleaning_);
  }

 private:
  std::uint8_t& flagged(Count block, Count channel) {
    return cleaning_.flagged[block * channels_ + channel];
  }

  [[nodiscard]] bool has_gain_curve(Count channel) const {
    return !gain_.followed.empty() && gain_.followed[channel] != 0;
  }

  void mark_channel(Count channel, std::span<std::uint8_t> marks) const {
    for (Count b = 0; b < blocks_; ++b) marks[b * channels_ + channel] = 1;
  }

  void flag_channel(Count channel) { mark_channel(channel, cleaning_.flagged); }

  [[nodiscard]] Interval spectra_of(Count block) const {
    return {block * cleaning_.block,
            std::min((block + 1) * cleaning_.block, header_.observation.shape.samples)};
  }

  /// Calls body(channel, its cells) in parallel. Flagged cells are given a count of 0.
  void for_each_channel(const std::function<void(Count, std::span<const CellStatistics>)>& body) {
    constexpr Count kGroup = 16;  // neighbours, which share cache lines
    parallel_pieces(channels_, kGroup, threads_, [&](Interval group, int) {
      std::vector<CellStatistics> columns(group.size() * blocks_);
      const auto column = [&](Count c) {
        return std::span(columns).subspan((c - group.begin) * blocks_, blocks_);
      };
      for (Count b = 0; b < blocks_; ++b) {
        for (Count c = group.begin; c < group.end; ++c) {
          if (!flagged(b, c)) column(c)[b] = cells_[b * channels_ + c];
        }
      }
      for (Count c = group.begin; c < group.end; ++c) body(c, column(c));
    });
  }

  /// Leaves only the cells that stand out from the rest of their block. A brief event must also
  /// stand out from its neighbours, as it may be a pulse in a scintle.
  void discount_broadband(std::span<const Count> channels, std::span<CellScore> scores) const {
    const Count count = std::ssize(channels);
    parallel_for(blocks_, threads_, [&](Count b, int) {
      std::vector<double> worst(count);
      std::ranges::transform(channels, worst.begin(),
                             [&](Count c) { return scores[c * blocks_ + b].worst; });
      const double middle = median_of(worst);
      const Count reach = std::max<Count>(count / kBandInScintles, 2);
      for (Count i = 0; i < count; ++i) {
        CellScore& score = scores[channels[i] * blocks_ + b];
        double shared = middle;
        if (score.is_brief && score.worst > settings_.flag_sigma)
          shared = std::fmax(middle, median_of({worst.begin() + std::max<Count>(i - reach, 0),
                                                worst.begin() + std::min(i + reach + 1, count)}));
        if (shared > kUsualWorst)
          score.worst -= static_cast<float>(kBroadbandSpread * (shared - kUsualWorst));
      }
    });
  }

  void mark_outlying_cells(std::span<const Count> channels, std::span<const CellScore> scores,
                           std::span<std::uint8_t> marks) const {
    for (const Count c : channels) {
      double outliers = 0;
      for (Count b = 0; b < blocks_; ++b) {
        if (!(scores[c * blocks_ + b].worst > settings_.flag_sigma)) continue;
        marks[b * channels_ + c] = 1;
        outliers += 1;
      }
      if (outliers > kSpoiltShare * static_cast<double>(blocks_)) mark_channel(c, marks);
    }
  }

  void mark_outlying_blocks(std::span<const Count> channels, std::span<const CellScore> scores,
                            std::span<std::uint8_t> marks) const {
    const double limit = settings_.flag_sigma;
    std::vector<double> scored(blocks_);
    std::vector<double> outliers(blocks_);
    std::vector<double> levels(blocks_);
    for (const Count c : channels) {
      for (Count b = 0; b < blocks_; ++b) {
        const CellScore& score = scores[c * blocks_ + b];
        scored[b] += !std::isnan(score.worst);
        outliers[b] += score.worst > limit;
        if (!std::isnan(score.in_runs))
          levels[b] += std::clamp<double>(score.in_runs, -limit, limit);
      }
    }

    // Impulses that are too faint for single cells, or clipped, still show in the band as a whole.
    for (Count b = 0; b < blocks_; ++b) levels[b] /= scored[b];
    const Spread usual = spread_of(levels);
    std::vector<double> band_scores(blocks_);
    for (Count b = 0; b < blocks_; ++b) {
      band_scores[b] = (levels[b] - usual.centre) /
                       std::max({kLeastBlockSpread, usual.sigma, 1 / std::sqrt(scored[b])});
    }
    const bool pulsar = has_regular_pulses(band_scores);
    const auto spoilt = [&](Count b) {
      return b >= 0 && b < blocks_ &&
             (outliers[b] > std::max(kSpoiltShare * scored[b], 1.0) ||
              (!pulsar && band_scores[b] > limit));
    };
    for (Count b = 0; b < blocks_; ++b) {
      const bool holds_edge =
          (spoilt(b - 1) || spoilt(b + 1)) && levels[b] > usual.centre + limit / 2 * usual.sigma;
      if (spoilt(b) || holds_edge) std::ranges::fill(marks.subspan(b * channels_, channels_), 1);
    }
  }

  /// Sets means, gains and fills, and flags the channels that have no noise to measure.
  void flatten_band() {
    std::vector<double> variances(channels_, NAN);
    for_each_channel([&](Count c, std::span<const CellStatistics> cells) {
      std::vector<double> means(blocks_, NAN);
      std::vector<double> spreads(blocks_, NAN);
      for (Count b = 0; b < blocks_; ++b) {
        if (cells[b].count > 0) means[b] = cells[b].mean;
        if (!is_constant(cells[b])) spreads[b] = cells[b].variance;
      }
      variances[c] = median_of(std::move(spreads));
      if (std::isnan(variances[c])) return flag_channel(c);
      const std::vector<double> baseline = baseline_of(means);
      if (!has_gain_curve(c)) cleaning_.means[c] = static_cast<float>(median_of(std::move(means)));
      for (Count b = 0; b < blocks_; ++b) {
        cleaning_.fills[b * channels_ + c] = static_cast<float>(baseline[b] - cleaning_.means[c]);
      }
    });
    const double typical = median_of(variances);
    const double sign = header_.observation.inverted ? -1 : 1;
    for (Count c = 0; c < channels_; ++c) {
      if (std::isnan(variances[c])) continue;
      cleaning_.gains[c] =
          static_cast<float>(sign / std::sqrt(settings_.bandpass ? variances[c] : typical));
    }
    for (Count b = 0; b < blocks_; ++b) {
      for (Count c = 0; c < channels_; ++c)
        cleaning_.fills[b * channels_ + c] *= cleaning_.gains[c];
    }
  }

  /// The channels that are trusted make up for the others, so that their sum has steady noise.
  void weight_cells() {
    cleaning_.drift = std::move(gain_.drift);
    for (Count b = 0; b < blocks_; ++b) {
      double good = 0;
      double squares = 0;
      for (Count c = 0; c < channels_; ++c) {
        if (flagged(b, c)) continue;
        good += 1;
        squares += std::pow(gain_.trust[b * channels_ + c], 2);
      }
      const double boost = squares > 0 ? std::sqrt(good / squares) : 1;
      for (Count i = b * channels_; i < (b + 1) * channels_; ++i) {
        const auto weight = static_cast<float>(boost * gain_.trust[i]);
        cleaning_.drift.weights[i] *= weight;
        cleaning_.fills[i] *= weight;
      }
    }
  }

  void summarise() {
    FlagSummary& summary = cleaning_.summary;
    summary = {.channels = channels_,
               .flagged_channels = std::ranges::count(cleaning_.gains, 0.0F),
               .blocks = blocks_};
    double kept = 0;
    for (Count b = 0; b < blocks_; ++b) {
      double kept_here = 0;
      for (Count c = 0; c < channels_; ++c) {
        if (!flagged(b, c)) kept_here += cells_[b * channels_ + c].count;
      }
      if (kept_here == 0) ++summary.flagged_blocks;
      kept += kept_here;
    }
    summary.share = 1 - kept / static_cast<double>(header_.observation.shape.samples * channels_);
  }

  const SpectraHeader& header_;
  std::span<const CellStatistics> cells_;
  const CleanSettings& settings_;
  int threads_;
  Count channels_;
  Count blocks_;
  Cleaning cleaning_;
  std::vector<CellStatistics> steadied_;
  FollowedGain gain_;
};

}  // namespace

Count choose_block(const SpectraHeader& header, const CleanSettings& settings, const Mask* mask) {
  const Shape& shape = header.observation.shape;
  const Count cells = settings.block ? kCellLimit : kUsualCellLimit;
  Count least = ceil_div(shape.samples, std::max<Count>(cells / header.channels(), 1));
  Count wanted = 0;
  if (settings.block) {
    least = std::max(least, std::min(kRunSpectra, shape.samples));
    wanted = std::llround(std::min(*settings.block, shape.duration()) / shape.tsamp);
    if (wanted < least) {
      throw InputError("{}: clean.block must be at least {:g} s ({} spectra) for these data",
                       header.observation.path, static_cast<double>(least) * shape.tsamp, least);
    }
  } else {
    const double spectra = std::clamp(kDefaultBlockSeconds / shape.tsamp, kDefaultBlockSpectra.min,
                                      kDefaultBlockSpectra.max);
    wanted = round_up(std::max<Count>(std::llround(spectra), least), kRunSpectra);
  }
  if (mask) wanted = block_for_mask(mask->block, wanted, std::max<Count>(least, 2));
  return std::min(wanted, shape.samples);
}

Cleaning decide_cleaning(const SpectraHeader& header, Count block,
                         std::span<const CellStatistics> cells, const CleanSettings& settings,
                         const Mask* mask, int threads, bool mends, Broadband broadband,
                         const OffPulse* off_pulse) {
  const auto prepare = [&](Flagger& own) {
    own.flag_listed_channels();
    if (mask) own.flag_masked_cells(*mask);
    own.flag_empty_cells();
    if (mends) own.steady_cells();
  };
  std::vector<std::uint8_t> between;
  if (off_pulse) {
    Flagger quiet(header, block, off_pulse->cells, settings, threads);
    prepare(quiet);
    between = quiet.find_outliers(broadband);
  }
  Flagger flagger(header, block, cells, settings, threads);
  prepare(flagger);
  if (settings.flag_sigma > 0) {
    std::vector<std::uint8_t> outliers = flagger.find_outliers(broadband);
    if (off_pulse) flagger.spare_pulses(outliers, between, off_pulse->pulse_share);
    flagger.flag(outliers);
  }
  return flagger.finish();
}

}  // namespace pleat
