#include "verify/observation_check.hpp"

#include "formats/series/samples.hpp"
#include "search/group_run.hpp"
#include "verify/burst_check.hpp"
#include "verify/conditioning_check.hpp"
#include "verify/dedispersion_check.hpp"

namespace pleat {

namespace {

SampleScale read_first(const Observation& observation, const RangeGroup& group, Backend& backend,
                       std::span<float> samples) {
  const Machine machine{backend};
  HostBank bank(samples, std::ssize(samples));
  const MadeSeries made =
      Residual(observation, {&machine, 1}).fill(group, std::array<Count, 1>{0}, bank, 1).front();
  if (!made.failure.empty()) throw InputError("{}", made.failure);
  return made.scale;
}

}  // namespace

Validation validate_observation(const Observation& observation, Backend& backend, int threads) {
  const std::string& path = observation.files.front();
  if (!observation.is_filterbank() && observation.files.size() > 1) {
    throw InputError("{}: validate takes one series at a time", observation.files[1]);
  }
  const MachineSettings& machine = observation.settings.machine;
  Validation validation;
  naming_file(path, [&] {
    std::optional<SpectraOracle> spectra;
    if (observation.is_filterbank())
      spectra.emplace(observation, threads).validate(backend, machine, validation);
    for (Count index = 0; index < std::ssize(observation.groups); ++index) {
      const RangeGroup& group = observation.groups[index];
      const Plan plan = observation.plan_of(group);
      std::ignore = backend.footprint(plan, {.periodograms = true});

      std::vector<float> samples =
          spectra ? spectra->middle_series(index) : std::vector<float>(group.shape.samples);
      const SampleScale scale = spectra ? examine_samples(samples, path)
                                        : read_first(observation, group, backend, samples);
      if (observation.bursts) {
        LadderOracle(group.shape, observation.settings.bursts.max_width, samples, scale)
            .validate(backend, machine, validation);
      }
      const ConditioningOracle conditioned(conditioning_of(observation, group), std::move(samples),
                                           scale, threads);
      conditioned.validate(backend, validation);
      const Oracle oracle(plan, conditioned.samples(), conditioned.scale(), threads,
                          {group.motions.back(), observation.frame(group, group.series.front())});
      if (oracle.expected().flat) throw InputError("{}", flat_message(path, plan));
      oracle.validate(backend, machine, validation);
      oracle.validate_stacking(backend, validation);
    }
  });
  return validation;
}

}  // namespace pleat
