#include "plan/range_groups.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/errors.hpp"
#include "plan/band_weights.hpp"
#include "plan/fourier/fourier_ranges.hpp"
#include "plan/reach.hpp"
#include "plan/trial_lists.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

constexpr Count kAllLookedAt = 4;
constexpr Count kMostLookedAt = 64;
constexpr Count kLeastRoughStride = 20;  // so the scan repeats at most 5% of its trials
/// Series of one group are cut to one length. None loses more than this share to another's sweep.
constexpr double kMostCommonLoss = 0.05;
constexpr double kMostDecimation = 4096;
/// Of a phase bin: the longest that a decimated sample may be, for the tree and in the Fourier
/// domain. There it is still shorter than the coadds that are transformed.
constexpr double kDecimatedShare = 0.231;
constexpr double kFourierDecimatedShare = 1.0 / 3;
/// In bins, at half maximum: the narrowest template in the Fourier domain.
constexpr double kNarrowestTemplate = 2.355 / kSigmasInWidth * kNarrowestWidth / kLatticeBins;
/// A pulsar's own variance lowers its S/N, S, by S^2 / 2 over the number of samples. With this many
/// left, decimation costs under 2% that way up to an S/N of 140.
constexpr Count kFewestDecimatedSamples = Count{1} << 19;

constexpr double kUsualBins = 240;
/// Samples that the smearing in a channel must cover. Decimating to that costs at most 1.5%.
constexpr double kSamplesInSmearing = 4;
constexpr Count kFewestSmearedSamples = Count{1} << 15;
/// A fast range takes the trials of a finer one, and shares its spectrum, if that has at most so
/// many times its own motions.
constexpr double kMostSharedMotions = 1.5;

/// A range takes the DMs of a finer one once the smearing in a channel covers this share of its
/// bin. Its further trials then cost less than series of its own would.
constexpr double kSharedSmearing = 0.5;

/// Ranges whose trials are the same.
struct LikeRanges {
  std::vector<Range> ranges;
  std::vector<double> dms;
  std::vector<Motion> motions;
  double resolution = 0;  // seconds: the finest phase bin
  Count smeared = 1;      // spectra that the smearing in a channel lets it decimate by

  [[nodiscard]] bool is_fourier() const {
    return std::ranges::all_of(ranges,
                               [](const Range& own) { return own.method == Method::fourier; });
  }
};

double finest_bin(const Range& range, const Plan& whole) {
  if (whole.is_direct()) {
    return whole.shape.tsamp * static_cast<double>(whole.settings.direct.downsample);
  }
  return range.finest_bin(whole.shape.tsamp);
}

/// `band` is null for series.
std::vector<LikeRanges> ranges_by_trials(const Settings& settings, const Plan& whole,
                                         double duration, const Band* band, const TrialSpan& dms) {
  std::vector<LikeRanges> sets;
  for (const RangePlan& part : whole.ranges) {
    LikeRanges own{.ranges = {part.range}, .resolution = finest_bin(part.range, whole)};
    const double smearing = step_smearing(settings, own.resolution, whole.shape.tsamp);
    if (band != nullptr) own.dms = dm_trials(dms, *band, smearing);
    own.motions = motion_trials(settings, duration, smearing);
    const auto twin = std::find_if(sets.begin(), sets.end(), [&](const LikeRanges& like) {
      if (like.dms == own.dms && like.motions == own.motions) return true;
      return is_fast(part.range) && is_fast(like.ranges.front()) &&
             like.resolution <= own.resolution &&
             static_cast<double>(like.motions.size()) <=
                 kMostSharedMotions * static_cast<double>(own.motions.size());
    });
    if (twin == sets.end()) {
      sets.push_back(std::move(own));
    } else {
      twin->ranges.push_back(part.range);
      twin->resolution = std::min(twin->resolution, own.resolution);
    }
  }
  return sets;
}

Count decimation_for(const LikeRanges& like, const Settings& settings, const Plan& whole) {
  const double samples = like.resolution / whole.shape.tsamp;
  const auto chosen = settings.dedisperse.decimation;
  if (chosen && *chosen > 1 && whole.is_direct()) {
    throw InputError("the direct method takes direct.downsample, not dedisperse.decimation");
  }
  if (chosen && static_cast<double>(*chosen) > samples * (1 + 1e-12)) {
    throw InputError("dedisperse.decimation is {}, but a phase bin is only {:.3g} samples wide",
                     *chosen, samples);
  }
  if (whole.is_direct()) return 1;
  if (chosen) return *chosen;
  const Count length = whole.shape.samples;
  auto most = static_cast<Count>(kMostDecimation);
  for (const Range& range : like.ranges) {
    const bool is_fourier = range.method == Method::fourier;
    const double share = is_fourier ? kFourierDecimatedShare : kDecimatedShare;
    const auto by_bin = static_cast<Count>(
        std::min(share * finest_bin(range, whole) / whole.shape.tsamp, kMostDecimation));
    const Count by_smearing = std::min(like.smeared, length / kFewestSmearedSamples);
    most = std::min(most, std::max(std::min(by_bin, length / kFewestDecimatedSamples),
                                   is_fourier ? by_smearing : std::min(by_bin, by_smearing)));
  }
  return std::max<Count>(1, most);
}

/// Seconds, at half maximum.
double narrowest_pulse(const LikeRanges& like, const Plan& whole) {
  double narrowest = HUGE_VAL;
  for (const Range& range : like.ranges) {
    const double bin = finest_bin(range, whole);
    const bool has_template = range.method == Method::fourier && bin > whole.shape.tsamp;
    narrowest = std::min(narrowest, has_template ? kNarrowestTemplate * bin : bin);
  }
  return narrowest;
}

TrialSpan checked_dms(const SpectraHeader& header, const Settings& settings) {
  const Band& band = header.observation.band.value();
  const double duration = header.observation.shape.duration();
  const TrialSpan span = settings.dm.value_or(default_dms(band, duration, settings.reach.dm));
  if (spectra_left(header, span.max) < settings.dedisperse.decimation.value_or(1)) {
    throw InputError(
        "at DM {:g} the sweep across the band, {:.4g} s, is longer than the data, {:.4g} s",
        span.max, span.max * sweep_per_dm(band), duration);
  }
  return span;
}

/// Adds a group like `model` for each stretch of DMs whose series are of about one length.
void add_dm_groups(const SpectraHeader& header, const Settings& settings, RangeGroup model,
                   DedispersionPlan::Request request, std::vector<RangeGroup>& groups) {
  std::vector<double> dms = std::move(request.dms);
  model.decimation = request.store_decimation * request.factor;
  model.duration = header.observation.shape.duration();
  if (settings.clean.zero_dm) {
    // A series whose channels are not shifted at all is just what was subtracted.
    const Count most = header.observation.shape.samples - model.decimation;
    std::erase_if(dms, [&](double dm) { return spectra_left(header, dm) > most; });
  }
  for (auto first = dms.begin(); first != dms.end();) {
    const double least = (1 - kMostCommonLoss) * static_cast<double>(spectra_left(header, *first));
    const auto last = std::partition_point(first, dms.end(), [&](double dm) {
      return static_cast<double>(spectra_left(header, dm)) >= least;
    });
    request.dms.assign(first, last);
    model.dedispersion = std::make_shared<DedispersionPlan>(header, request);
    model.shape = model.dedispersion->shape();
    RangeGroup& group = groups.emplace_back(model);
    if (const Count stride = look_stride(last - first); stride >= kLeastRoughStride) {
      if (std::optional<DedispersionPlan> rough = group.dedispersion->rough(stride))
        group.rough_dedispersion = std::make_shared<DedispersionPlan>(*std::move(rough));
    }
    first = last;
  }
}

/// Seconds: the least that a channel smears by, at the DMs that may be decimated by `spectra`.
double smearing_for(Count spectra, const Plan& whole) {
  return kSamplesInSmearing * static_cast<double>(spectra) * whole.shape.tsamp;
}

void add_under_smearing(std::span<const Range> ranges, const Plan& whole, LikeRanges& stretch) {
  for (const Range& range : ranges) {
    const auto left = stretch.smeared > 1 && range.method == Method::fourier
                          ? under_smearing(range, smearing_for(stretch.smeared, whole))
                          : range;
    if (left) stretch.ranges.push_back(*left);
  }
}

/// Cuts the DMs where the smearing within a channel doubles. Each stretch then needs only half the
/// samples of the last, and often half the bins.
std::vector<LikeRanges> stretches_of(const LikeRanges& like, const Plan& whole, const Band& band) {
  std::vector<LikeRanges> stretches;
  auto first = like.dms.begin();
  for (Count spectra = 1; first != like.dms.end(); spectra *= 2) {
    const auto last = std::partition_point(first, like.dms.end(), [&](double dm) {
      return channel_smearing(band, dm) < smearing_for(2 * spectra, whole);
    });
    if (last == first) continue;
    stretches.push_back({{}, {first, last}, like.motions, like.resolution, spectra});
    add_under_smearing(like.ranges, whole, stretches.back());
    first = last;
  }
  return stretches;
}

/// Each DM is made at the resolution that the smearing leaves, and once for all the ranges that it
/// holds back.
std::vector<LikeRanges> by_smearing(std::vector<LikeRanges> sets, const Settings& settings,
                                    const Plan& whole, const Band& band) {
  const auto has_bins = [](const RangeSettings& asked) { return asked.bins.has_value(); };
  // Data that were coherently dedispersed have no such smearing, and need their DMs named anyway.
  const bool names_dms = settings.dm && (settings.dm->step || settings.dm->min == settings.dm->max);
  if (names_dms || settings.dedisperse.decimation || std::ranges::any_of(settings.ranges, has_bins))
    return sets;
  std::vector<LikeRanges> cut;
  std::vector<LikeRanges> others;
  for (LikeRanges& like : sets) {
    if (is_fast(like.ranges.front()) || (cut.empty() && like.is_fourier())) {
      std::ranges::move(stretches_of(like, whole, band), std::back_inserter(cut));
      continue;
    }
    // From the highest DMs down, in the stretches of the set that was cut last.
    double above = HUGE_VAL;
    for (auto own = cut.rbegin(); own != cut.rend() && own->dms.back() < above; ++own) {
      if (!like.is_fourier() || own->motions != like.motions || own->smeared == 1 ||
          smearing_for(own->smeared, whole) < kSharedSmearing * like.resolution)
        break;
      add_under_smearing(like.ranges, whole, *own);
      above = own->dms.front();
    }
    std::erase_if(like.dms, [&](double dm) { return dm >= above; });
    others.push_back(std::move(like));
  }
  std::ranges::move(others, std::back_inserter(cut));
  std::erase_if(cut, [](const LikeRanges& own) { return own.dms.empty() || own.ranges.empty(); });
  return cut;
}

/// Each range is searched under each, with a number of its own. A stack has one grid for a range.
std::vector<double> indices_for(const SpectraHeader& header, const Settings& settings) {
  const std::optional<double>& named = settings.dedisperse.spectral_index;
  return named || settings.stack.is_stack ? std::vector{named.value_or(0)}
                                          : spectral_indices(header.frequencies);
}

bool is_too_short(const RangeGroup& group, const Settings& settings) {
  return make_plan(settings, group.shape, group.ranges).ranges.empty();
}

/// By their places among `dms`, which rise.
void number_series(std::span<const double> dms, std::span<RangeGroup> groups) {
  for (RangeGroup& group : groups) {
    for (const double dm : group.dedispersion->request().dms)
      group.series.push_back(std::ranges::lower_bound(dms, dm) - dms.begin());
  }
}

/// Numbers the series by rising DM.
DmSchedule numbered(std::vector<RangeGroup> groups) {
  if (groups.empty()) throw InputError("zero-DM subtraction leaves nothing at such low DMs");
  std::vector<double> dms;
  for (const RangeGroup& group : groups) {
    const std::vector<double>& own = group.dedispersion->request().dms;
    dms.insert(dms.end(), own.begin(), own.end());
  }
  std::sort(dms.begin(), dms.end());
  dms.erase(std::unique(dms.begin(), dms.end()), dms.end());
  number_series(dms, groups);
  return {std::move(dms), std::move(groups)};
}

}  // namespace

Count look_stride(Count count) {
  if (count <= kAllLookedAt) return 1;
  const auto root = static_cast<Count>(std::ceil(std::sqrt(count)));
  return std::max(std::min(root, kLongestStride), ceil_div(count, kMostLookedAt));
}

std::vector<RangeGroup> series_groups(const Settings& settings, const Plan& whole,
                                      const std::vector<Count>& series) {
  const Shape& shape = whole.shape;
  std::vector<RangeGroup> groups;
  for (const LikeRanges& like : ranges_by_trials(settings, whole, shape.duration(), nullptr, {})) {
    // Named lines are fitted at the rate of the samples, so only they gain from fewer.
    const bool has_lines = settings.clean.mains > 0 || !settings.clean.zap.empty();
    const Count decimation = has_lines ? decimation_for(like, settings, whole) : 1;
    groups.push_back(
        {.series = series,
         .motions = like.motions,
         .ranges = like.ranges,
         .decimation = decimation,
         .shape = {shape.samples / decimation, shape.tsamp * static_cast<double>(decimation)},
         .duration = shape.duration()});
  }
  return groups;
}

DmSchedule search_groups(const SpectraHeader& header, const Settings& settings,
                         std::vector<std::string>& warnings) {
  const SeriesHeader& observation = header.observation;
  const TrialSpan span = checked_dms(header, settings);
  const Band& band = observation.band.value();
  const Shape shape{spectra_left(header, span.min), observation.shape.tsamp};
  const Count dms = std::ssize(dm_trials(span, band, kFastPeriod / kUsualBins));
  const Plan whole = make_plan(within_reach(settings, shape, dms, warnings), shape);
  if (whole.is_raw_power()) throw InputError("dedispersed data are not raw powers");
  warnings.insert(warnings.end(), whole.warnings.begin(), whole.warnings.end());

  const std::vector<LikeRanges> sets =
      by_smearing(ranges_by_trials(settings, whole, observation.shape.duration(), &band, span),
                  settings, whole, band);
  Count stored = std::numeric_limits<Count>::max();
  for (const LikeRanges& like : sets)
    stored = std::min(stored, decimation_for(like, settings, whole));
  if (const double shortest = whole.ranges.front().range.period.min;
      std::ranges::all_of(sets, [&](const LikeRanges& like) {
        return like.ranges.front().period.min > shortest;
      })) {
    warnings.push_back(fmt::format(
        "at DM {:g} a channel smears pulses by {:.2g} s, so the shortest periods are left out; if "
        "the data were coherently dedispersed, give --dm a step",
        span.min, channel_smearing(band, span.min)));
    if (sets.empty()) throw InputError("{}", warnings.back());
  }
  std::vector<RangeGroup> groups;
  Count first_number = 0;
  for (const double index : indices_for(header, settings)) {
    for (const LikeRanges& like : sets) {
      RangeGroup model{.motions = like.motions, .ranges = like.ranges};
      for (Range& range : model.ranges) range.number += first_number;
      add_dm_groups(header, settings, std::move(model),
                    {.dms = like.dms,
                     .resolution = narrowest_pulse(like, whole),
                     .store_decimation = stored,
                     .factor = decimation_for(like, settings, whole) / stored,
                     .subbands = settings.dedisperse.subbands,
                     .spectral_index = index},
                    groups);
    }
    first_number += std::ssize(whole.ranges);
  }

  const auto too_short = [&](const RangeGroup& group) { return is_too_short(group, settings); };
  if (const auto first = std::find_if(groups.begin(), groups.end(), too_short);
      first != groups.end()) {
    warnings.push_back(fmt::format("from DM {:g} the sweep leaves too little data for some periods",
                                   first->dedispersion->request().dms.front()));
    std::erase_if(groups, too_short);
    if (groups.empty()) throw InputError("{}", warnings.back());
  }
  return numbered(std::move(groups));
}

DmSchedule dedispersion_groups(const SpectraHeader& header, const Settings& settings) {
  const SeriesHeader& observation = header.observation;
  const TrialSpan span = checked_dms(header, settings);
  const Count decimation = settings.dedisperse.decimation.value_or(1);
  const double tsamp = observation.shape.tsamp * static_cast<double>(decimation);
  double resolution = tsamp;
  if (settings.ranges.front().period) {
    const Plan whole = make_plan(settings, observation.shape);
    resolution = HUGE_VAL;
    for (const RangePlan& part : whole.ranges) {
      resolution = std::min(resolution, finest_bin(part.range, whole));
    }
  }
  std::vector<RangeGroup> groups;
  add_dm_groups(
      header, settings, {},
      {.dms = dm_trials(span, observation.band.value(), step_smearing(settings, resolution, tsamp)),
       .resolution = resolution,
       .store_decimation = decimation,
       .subbands = settings.dedisperse.subbands.value_or(1),
       .spectral_index = settings.dedisperse.spectral_index.value_or(0)},
      groups);
  return numbered(std::move(groups));
}

std::vector<RangeGroup> look_groups(const SpectraHeader& header, Settings settings,
                                    std::span<const RangeGroup> outputs) {
  std::vector<double> dms;
  for (const RangeGroup& group : outputs) {
    const std::vector<double>& own = group.dedispersion->request().dms;
    dms.insert(dms.end(), own.begin(), own.end());
  }
  const Count stored = outputs.front().decimation;
  settings.dedisperse = {};
  const Plan whole = make_plan(settings, outputs.front().shape);
  std::vector<RangeGroup> groups;
  for (const LikeRanges& like :
       ranges_by_trials(settings, whole, outputs.front().duration, nullptr, {})) {
    add_dm_groups(header, settings, {.motions = like.motions, .ranges = like.ranges},
                  {.dms = dms,
                   .resolution = narrowest_pulse(like, whole),
                   .store_decimation = stored,
                   .factor = decimation_for(like, settings, whole)},
                  groups);
  }
  std::erase_if(groups, [&](const RangeGroup& group) { return is_too_short(group, settings); });
  number_series(dms, groups);
  return groups;
}

}  // namespace pleat
