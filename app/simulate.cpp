#include "commands.hpp"
#include "io/series_output.hpp"
#include "model/log.hpp"
#include "model/memory.hpp"
#include "pipeline/search.hpp"

namespace pleat::app {
namespace {

SeriesHeader simulated_header(const Options& options) {
  if (options.input.raw || options.input.type)
    throw InputError("--format and --dtype go with --inject");
  const double tsamp = options.input.tsamp.value_or(1e-3);
  if (!(tsamp >= 1e-15 && tsamp <= 1e15)) throw InputError("--tsamp must be from 1e-15 to 1e15 s");
  return {.source = "Simulated", .mjd = 60000, .shape = {options.samples.value_or(1 << 18), tsamp}};
}

}  // namespace

int simulate(const Options& options) {
  const bool injecting = !options.files.empty();
  SeriesHeader header = injecting ? open_for_reading(options.files.front(), options.input)
                                  : simulated_header(options);
  if (bytes_of<float>(2 * header.shape.samples) > host_memory()) {
    throw InputError("{}: {} samples do not fit in memory", options.output, header.shape.samples);
  }

  std::vector<float> samples;
  double offset = options.offset;
  if (injecting) {
    samples.resize(header.shape.samples);
    offset -= read_samples(header, samples).zero;
  } else {
    samples = make_noise(header.shape, options.noise);
  }
  if (options.has_pulsar) {
    add_pulsar(samples, header.shape.tsamp, options.pulsar, injecting ? white_sigma(samples) : 1);
  }
  for (float& sample : samples) sample = static_cast<float>(sample + offset);

  header.path = options.output;
  if (options.dm) header.dm = options.dm;
  write_series(header, samples, options.overwrite);
  log::info("wrote {} samples of {:g} s to {}", header.shape.samples, header.shape.tsamp,
            header.path);
  return kSuccess;
}

}  // namespace pleat::app
