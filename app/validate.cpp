#include "pipeline/search.hpp"
#include "printing.hpp"
#include "setup.hpp"

namespace pleat::app {

int validate(const Options& options) {
  const ChosenBackend chosen = open_backend(options.backend);
  Backend& backend = *chosen.backend;
  const Settings settings = with_options(device_settings(chosen), options);
  const SeriesHeader header = open_for_reading(options.files.front(), options.input);
  const Plan plan = plan_for(header, settings);
  naming_file(header.path, [&] { return backend.footprint(plan, {.periodograms = true}); });

  std::vector<float> samples(header.shape.samples);
  const SampleScale scale = read_samples(header, samples);
  const Oracle oracle = naming_file(header.path, [&] {
    return Oracle(plan, std::move(samples), scale, options.backend.threads);
  });
  if (oracle.expected().flat) throw InputError("{}", flat_message(header.path, plan));
  const Validation validation =
      naming_file(header.path, [&] { return oracle.validate(backend, settings.opencl); });

  if (options.json) {
    Json json{{"backend", backend.name()}, {"device", backend.device()}};
    json.update(validation_json(validation));
    print_json(json);
  } else {
    print_validation(validation);
  }
  if (!validation.passed()) return kFailure;
  if (!options.output.empty()) search_and_store(options, settings, backend);
  return kSuccess;
}

}  // namespace pleat::app
