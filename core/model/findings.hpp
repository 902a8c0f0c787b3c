#pragma once

#include <algorithm>
#include "model/burst.hpp"
#include "model/candidate.hpp"
#include "model/cleaning.hpp"
#include "model/condition.hpp"
#include "model/series.hpp"
#include "model/settings.hpp"
#include "model/timing_model.hpp"

namespace pleat {

/// A range as it was searched in one series.
struct SearchedRange {
  Count series = 0;
  Count range = 0;
  double period_min = 0;  // seconds
  double period_max = 0;
  Count bins_min = 0;
  Count bins_max = 0;
  Count trials = 0;          // periods
  double detrend_width = 0;  // seconds
  double tsamp = 0;          // seconds, once decimated
  Count samples = 0;         // likewise
  Count accels = 1;          // evenly spaced from the first to the last
  double accel_min = 0;      // m/s^2
  double accel_max = 0;
  double ducy_min = 0;  // turns: the narrowest and widest boxcar. 0 in files that do not say
  double ducy_max = 0;
  Count motions = 0;    // in all; 0 in files that do not say, which have only accelerations
  double jerk_min = 0;  // m/s^3
  double jerk_max = 0;
  double orbit_min = 0;  // as in an OrbitSpan; 0 for none
  double orbit_max = 0;
  double orbit_size = 0;
  Method method = Method::ffa;  // files that do not say have it only in their settings
  double spectral_index = 0;    // that a filterbank's channels were weighted by
};

struct SeriesPeak {
  Count series = 0;
  Peak peak;
  Motion motion;
};

struct SeriesHit {
  Count series = 0;
  Hit hit;
  Motion motion;
};

struct SeriesCondition {
  Count series = 0;
  Condition condition;  // for the first of its range groups
};

/// Which cells of channelised data were flagged.
struct FlagMap {
  double block_length = 0;          // seconds; the last block may be shorter
  std::vector<double> frequencies;  // MHz, the centre of each channel, in stored order
  std::vector<std::uint8_t> cells;  // block by block, with 1 for flagged

  [[nodiscard]] Count channels() const { return std::ssize(frequencies); }
  [[nodiscard]] Count blocks() const { return std::ssize(cells) / channels(); }
};

struct SkippedInput {
  std::string path;
  std::string reason;
};

/// A point of a thinned periodogram.
struct OverviewPoint {
  Count range = 0;
  double period = 0;    // seconds
  float snr = 0;        // the best over all widths
  float threshold = 0;  // for that width
};

/// The periodogram of the trial that has the best peak, thinned to a few thousand points.
struct Overview {
  Count series = 0;
  Motion motion;
  std::vector<OverviewPoint> points;  // by range, then by period
  std::vector<NoisePoint> noise;  // by rising frequency; empty unless the series was conditioned
};

/// One of the observations that a stack or a short list is made of.
struct Member {
  std::string name;
  std::optional<double> mjd;
  double duration = 0;  // seconds
  std::optional<Position> position;
  std::optional<Count> beam;
};

enum class FindingsOf { search, stack, shortlist };

/// What a search of one observation found. A series is a file, numbered by its place among those
/// named, or else a DM trial of channelised data, numbered by rising DM. A DM trial's header is the
/// whole observation's, with that DM.
struct Findings {
  std::vector<std::optional<SeriesHeader>> inputs;  // empty where a file was not searched
  std::vector<std::string> channelised_files;       // in time order; empty for series
  Count presto_block = 0;                           // of those files, as in a SpectraHeader
  std::vector<SkippedInput> skipped;
  std::vector<SearchedRange> ranges;  // by series, then by range
  std::vector<Bounds<double>> lines;  // Hz; known interference, which was filtered out
  std::optional<FlagSummary> flagged;
  std::optional<FlagMap> flag_map;
  Count suppressed_modes = 0;  // spectral shapes in which undispersed interference was taken out
  std::vector<SeriesCondition> conditions;  // by series; empty if none was measured
  /// Hz, sorted and disjoint: hum that was found and removed in any series, where the samples show
  /// it.
  std::vector<Bounds<double>> found_lines;
  std::vector<SeriesPeak> peaks;
  std::vector<SeriesHit> hits;
  std::vector<Candidate> candidates;        // best first
  std::optional<BurstSearch> burst_search;  // absent if there was none
  std::vector<BurstHit> burst_hits;         // until they are fitted; they are not stored
  std::vector<Burst> bursts;                // unflagged first, and then by falling S/N
  Overview overview;
  /// That was followed. A search follows only its orbit, so its spin is then 0.
  std::optional<TimingModel> ephemeris;
  FindingsOf kind = FindingsOf::search;
  std::vector<Member> members;  // of a stack, by date, or of a short list

  [[nodiscard]] const SeriesHeader& header(Count series) const { return inputs.at(series).value(); }
  /// Null if there is no record of it.
  [[nodiscard]] const SearchedRange* range(Count series, Count number) const {
    const auto key_of = [](const SearchedRange& own) { return std::pair(own.series, own.range); };
    const auto own = std::ranges::lower_bound(ranges, std::pair(series, number), {}, key_of);
    return own != ranges.end() && key_of(*own) == std::pair(series, number) ? &*own : nullptr;
  }
  [[nodiscard]] bool is_polished(Count series, const Peak& peak) const {
    const SearchedRange* own = range(series, peak.range);
    return kind == FindingsOf::search && own != nullptr && own->method == Method::fourier;
  }
  /// Null if the series was not measured.
  [[nodiscard]] const Condition* condition(Count series) const {
    const auto own = std::ranges::lower_bound(conditions, series, {}, &SeriesCondition::series);
    return own != conditions.end() && own->series == series ? &own->condition : nullptr;
  }
};

}  // namespace pleat
