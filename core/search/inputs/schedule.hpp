#pragma once

#include "plan/observation.hpp"

// From headers and settings to an observation.
namespace pleat {

/// Series that are only folded or written out are searched just as far as cleaning them takes.
enum class Purpose { search, series_only };

/// Where the files that the settings name are to be found. An empty name stands for none.
struct SideFiles {
  std::vector<std::string> zap;
  std::string mask;
  std::string catalogue;
  std::string par;

  static SideFiles named_in(const Settings& settings) {
    return {settings.clean.zap, settings.clean.mask, settings.sift.catalogue, settings.par};
  }
};

/// How inputs are to be made into an observation.
struct ObserveOptions {
  const Settings& settings;
  Purpose purpose = Purpose::search;
  SideFiles side_files = SideFiles::named_in(settings);
};

/// Says which DMs and motions are searched, and how much the named lines take.
void log_trials(const Observation& observation);

ScheduledGroup scheduled(RangeGroup group, const Plan& plan, const Settings& settings);

/// Once its groups are known. A fault in a list is then found before the search, and not after it.
void complete(Observation& observation, const ObserveOptions& how);

/// Throws the InputError for an observation whose series have all failed.
[[noreturn]] void refuse_failed(const std::map<Count, std::string>& failures);

}  // namespace pleat
