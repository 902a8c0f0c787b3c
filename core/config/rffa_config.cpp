#include "config/rffa_config.hpp"

#include <fmt/ranges.h>

#include <set>
#include <span>
#include <utility>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "config/config_keys.hpp"

namespace pleat {
namespace rffa {
namespace {

using Values = RffaConfig::Values;
using Warnings = std::vector<std::string>;

constexpr Bounds<double> kPositive{1e-18, 1e18};
constexpr Bounds<double> kDms{-1e6, 1e6};
constexpr Bounds<double> kBins{kBinLimits.min, kBinLimits.max};
constexpr double kTrendPoints = 101;
constexpr double kUsualTrendWidth = 5;  // seconds; riptide 0.3.1's, for a config that gives none

enum class Kind { real, whole, boolean, label };

struct Key {
  const char* name;
  Kind kind = Kind::real;
  Bounds<double> allowed = kPositive;
  const char* unhonoured = nullptr;  // why it has no effect, unless it is blank or false
};

constexpr Key without_effect(const char* name, const char* why, Kind kind = Kind::real) {
  return {name, kind, {0, 1e18}, why};
}

constexpr const char* kAllDms = "every file from dmselect.min to dmselect.max is searched";
constexpr const char* kOwnFloor = "pleat fits the noise floor in its own way";
constexpr const char* kOwnHarmonics = "pleat tests harmonics in its own way";

constexpr Key kGeneralKeys[] = {
    without_effect("processes", "give --threads"),
    {"data.format", Kind::label},
    without_effect("data.fmin", kAllDms),
    without_effect("data.fmax", kAllDms),
    without_effect("data.nchans", kAllDms),
    {"dmselect.min", Kind::real, kDms},
    {"dmselect.max", Kind::real, {0, kDms.max}},
    without_effect("dmselect.dmsinb_max", kAllDms),
    {"dereddening.rmed_width"},
    {"dereddening.rmed_minpts"},
    {"clustering.radius", Kind::real, {0, 1e6}},
    without_effect("harmonic_flagging.denom_max", kOwnHarmonics),
    without_effect("harmonic_flagging.phase_distance_max", kOwnHarmonics),
    without_effect("harmonic_flagging.dm_distance_max", kOwnHarmonics),
    without_effect("harmonic_flagging.snr_distance_max", kOwnHarmonics),
    without_effect("candidate_filters.dm_min", "candidates of every DM are listed"),
    {"candidate_filters.snr_min", Kind::real, {0, 1e18}},
    without_effect("candidate_filters.remove_harmonics", "harmonics are flagged, and stay listed",
                   Kind::boolean),
    {"candidate_filters.max_number", Kind::whole, {1, 1e6}},
    {"plot_candidates", Kind::boolean},
};

constexpr Key kRangeKeys[] = {
    {"name", Kind::label},
    {"ffa_search.period_min"},
    {"ffa_search.period_max"},
    {"ffa_search.bins_min", Kind::whole, kBins},
    {"ffa_search.bins_max", Kind::whole, kBins},
    without_effect("ffa_search.fpmin", "periods stop only at half the observation"),
    {"ffa_search.wtsp", Kind::real, {1, 100}},
    {"ffa_search.ducy_max", Kind::real, {0, 1}},
    {"find_peaks.smin"},
    {"find_peaks.nstd", Kind::real, {0, 1000}},
    {"find_peaks.clrad"},
    without_effect("find_peaks.segwidth", kOwnFloor),
    without_effect("find_peaks.minseg", kOwnFloor),
    without_effect("find_peaks.polydeg", kOwnFloor),
    without_effect("candidates.bins", "each fold takes the bins that suit its pulse"),
    {"candidates.subints", Kind::whole},
};

double parsed(const Key& key, const std::string& text) {
  if (key.kind == Kind::boolean) {
    const std::string word = lowercase(text);
    if (word == "true" || word == "yes" || word == "on") return 1;
    if (word == "false" || word == "no" || word == "off") return 0;
    throw InputError("'{}' is not true or false", text);
  }
  const double value = parse_within(text, key.allowed);
  if (key.kind == Kind::whole && value != std::floor(value)) {
    throw InputError("'{}' is not a whole number", text);
  }
  return value;
}

void read(std::span<const Key> keys, const std::string& name, const std::string& text,
          Values& values) {
  std::vector<std::string> valid;
  for (const Key& key : keys) {
    valid.emplace_back(key.name);
    if (text.empty() && (valid.back() + ".").starts_with(name + ".")) return;  // or a blank section
    if (name != key.name) continue;
    if (key.kind != Kind::label)
      values[name] = naming_file(name, [&] { return parsed(key, text); });
    return;
  }
  refuse_unknown_key(name, valid);
}

std::optional<double> given(const Values& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? std::optional<double>() : found->second;
}

RangeSettings range_of(const Values& values) {
  const auto bounds = [&](const std::string& stem) {
    const auto min = given(values, "ffa_search." + stem + "_min");
    const auto max = given(values, "ffa_search." + stem + "_max");
    if (!min || !max) throw InputError("a range needs ffa_search.{0}_min and {0}_max", stem);
    return fmt::format("{}:{}", *min, *max);
  };
  return {parse_period(bounds("period")), parse_bins(bounds("bins"))};
}

enum class Take { least, greatest };

/// One value for all ranges. `usual` is riptide's, for a range that gives none.
double for_all_ranges(const std::vector<Values>& ranges, const char* name, double usual, Take take,
                      Bounds<double> possible, Warnings& warnings) {
  std::set<double> asked;
  for (const Values& range : ranges) asked.insert(given(range, name).value_or(usual));
  const double value = std::clamp(take == Take::least ? *asked.begin() : *asked.rbegin(),
                                  possible.min, possible.max);
  if (asked != std::set{value}) {
    warnings.push_back(fmt::format("{} is {} in every range, in place of {}", name, value,
                                   fmt::join(asked, " and ")));
  }
  return value;
}

void apply_ranges(const std::vector<Values>& ranges, Settings& settings, Warnings& warnings) {
  settings.ranges.clear();
  for (const Values& range : ranges) settings.ranges.push_back(range_of(range));
  // The choice that misses nothing which one of the ranges would find.
  const auto common = [&](const char* name, double usual, Take take, Bounds<double> possible) {
    return for_all_ranges(ranges, name, usual, take, possible, warnings);
  };
  settings.score.width_growth = common("ffa_search.wtsp", 1.5, Take::least, kPositive);
  settings.score.max_duty = common("ffa_search.ducy_max", 0.2, Take::greatest, {0, 0.5});
  settings.threshold.snr_min = common("find_peaks.smin", 6, Take::least, kPositive);
  settings.threshold.floor_sigma = common("find_peaks.nstd", 6, Take::least, {0, 1000});
  settings.threshold.peak_radius = common("find_peaks.clrad", 0.1, Take::least, {0.01, 1000});
  settings.refine.subints =
      static_cast<Count>(common("candidates.subints", 32, Take::greatest, {4, 1024}));
}

void apply_general(const Values& values, Settings& settings, Warnings& warnings) {
  const double dm_min = std::max(0.0, given(values, "dmselect.min").value_or(0));
  if (const auto dm_max = given(values, "dmselect.max"); dm_max || dm_min > 0) {
    settings.dm = {dm_min, dm_max.value_or(kDms.max)};
    if (dm_min > dm_max.value_or(kDms.max)) throw InputError("dmselect.min is over dmselect.max");
  }
  settings.detrend_width = given(values, "dereddening.rmed_width")
                               .value_or(settings.detrend_width.value_or(kUsualTrendWidth));
  if (given(values, "dereddening.rmed_minpts").value_or(kTrendPoints) != kTrendPoints) {
    warnings.push_back(fmt::format("dereddening.rmed_minpts is always {}", kTrendPoints));
  }
  settings.sift.radius = given(values, "clustering.radius").value_or(settings.sift.radius);

  const double snr_min = given(values, "candidate_filters.snr_min").value_or(0);
  if (snr_min > settings.threshold.least_snr()) {
    settings.threshold.snr_min = snr_min;
    warnings.push_back(fmt::format(
        "find_peaks.smin is raised to candidate_filters.snr_min, {}: there is one limit for both",
        snr_min));
  }
  if (const auto most = given(values, "candidate_filters.max_number")) {
    settings.refine.candidates = settings.report.candidates = static_cast<Count>(*most);
    warnings.emplace_back(
        "candidate_filters.max_number limits the folds and the report, but not candidates.csv");
  }
  if (given(values, "plot_candidates") == 0) settings.report.candidates = 0;
}

}  // namespace
}  // namespace rffa

void RffaConfig::read(const std::string& key, const std::string& value) {
  rffa::read(rffa::kGeneralKeys, key, value, general_);
}

void RffaConfig::read_in_range(const std::string& key, const std::string& value) {
  rffa::read(rffa::kRangeKeys, key, value, open_range_);
}

void RffaConfig::end_range() {
  rffa::range_of(open_range_);
  ranges_.push_back(std::exchange(open_range_, {}));
}

std::vector<std::string> RffaConfig::apply(Settings& settings) const {
  rffa::Warnings warnings;
  rffa::apply_ranges(ranges_, settings, warnings);
  rffa::apply_general(general_, settings, warnings);

  std::map<std::string_view, std::vector<std::string_view>> idle;  // keys, by the reason
  const auto note = [&](std::span<const rffa::Key> keys, std::span<const Values> sections) {
    for (const rffa::Key& key : keys) {
      const auto asks = [&](const Values& values) {
        return rffa::given(values, key.name).value_or(0) != 0;
      };
      if (key.unhonoured != nullptr && std::ranges::any_of(sections, asks)) {
        idle[key.unhonoured].emplace_back(key.name);
      }
    }
  };
  note(rffa::kGeneralKeys, {&general_, 1});
  note(rffa::kRangeKeys, ranges_);
  for (const auto& [reason, names] : idle) {
    warnings.push_back(fmt::format("cannot honour {}: {}", fmt::join(names, ", "), reason));
  }
  return warnings;
}

}  // namespace pleat
