#include "search/inputs/spectra_inputs.hpp"

#include "base/log.hpp"
#include "clean/spectra/undispersed.hpp"
#include "formats/lists/rfifind_mask.hpp"

namespace pleat {
namespace {

/// A fold's DM may lie somewhat beyond the last trial.
constexpr double kSweepMargin = 1.1;

/// Gives series that are only written or folded the trials of a first look, which tells their
/// pulses from interference. Where there can be none, only flagging cleans them.
void add_look(Observation& observation) {
  const SpectraHeader& header = observation.spectra->header();
  Settings& settings = observation.settings;
  if (settings.method == Method::direct) settings.method.reset();
  if (settings.subtract.modes == 0 || !can_suppress(header)) return;
  try {
    for (const RangeGroup& group : look_groups(header, settings, observation.outputs))
      observation.groups.push_back(scheduled(group, observation.plan_of(group), settings));
  } catch (const InputError&) {
    observation.groups.clear();
  }
}

}  // namespace

Observation observe_spectra(std::shared_ptr<const SpectrumSource> spectra,
                            const ObserveOptions& how, std::vector<std::string> files) {
  const SpectraHeader& header = spectra->header();
  const std::string& path = header.observation.path;
  const Settings& settings = how.settings;
  if (files.empty()) files = {path};
  Observation observation{
      .settings = settings, .files = std::move(files), .spectra = std::move(spectra)};
  if (!how.side_files.mask.empty())
    observation.mask = read_rfifind_mask(how.side_files.mask, header);

  std::vector<std::string> warnings;
  naming_file(path, [&] {
    DmSchedule found = how.purpose == Purpose::search ? search_groups(header, settings, warnings)
                                                      : dedispersion_groups(header, settings);
    for (const double dm : found.dms) observation.inputs.emplace_back(header.observation)->dm = dm;
    observation.most_dm = kSweepMargin * found.dms.back();
    if (how.purpose == Purpose::series_only) {
      observation.outputs = std::move(found.groups);
      return add_look(observation);
    }
    for (const RangeGroup& group : found.groups)
      observation.groups.push_back(scheduled(group, observation.plan_of(group), settings));
  });
  for (const std::string& warning : warnings) log::warning("{}: {}", path, warning);
  complete(observation, how);
  return observation;
}

}  // namespace pleat
