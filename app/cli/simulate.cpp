#include "base/log.hpp"
#include "base/memory.hpp"
#include "base/text.hpp"
#include "commands.hpp"
#include "formats/readers.hpp"
#include "formats/series/samples.hpp"
#include "formats/series/series_output.hpp"
#include "formats/spectra/filterbank_output.hpp"
#include "verify/simulate/filterbank.hpp"

namespace pleat::app {
namespace {

Shape simulated_shape(const Options& options) {
  const InputOptions& input = options.input;
  if (input.raw || input.type || input.time_unit || !input.column.empty() ||
      !input.dataset.empty() || input.invert || input.energy || !input.weights.empty() ||
      input.time || input.position || input.ifs) {
    throw InputError("of the flags that say how to read a file, all but --tsamp go with --inject");
  }
  const double tsamp = input.tsamp.value_or(1e-3);
  if (!(tsamp >= 1e-15 && tsamp <= 1e15)) throw InputError("--tsamp must be from 1e-15 to 1e15 s");
  return {options.samples.value_or(1 << 18), tsamp};
}

std::shared_ptr<const SpectrumSource> simulated_spectra(const Options& options) {
  const FilterbankOptions& band = options.filterbank;
  const auto has = [&](const char* kind) {
    return std::ranges::count(band.interference, kind) > 0;
  };
  FilterbankSpec spec{.shape = simulated_shape(options),
                      .foff = band.foff,
                      .seed = options.noise.seed,
                      .red_knee = options.noise.red_knee,
                      .interference = {has("channels"), has("bursts"), has("mains")}};
  spec.channels = band.channels.value_or(spec.channels);
  spec.fch1 = band.fch1.value_or(spec.fch1);
  spec.bits = band.bits.value_or(spec.bits);
  if (options.has_pulsar) spec.pulsars = {{options.pulsar, options.dm.value_or(0)}};
  // Checked first, as setting up takes time in proportion to the length.
  require_disk_space(options.output, spec.shape.samples * spec.channels * spec.bits / 8);
  return make_simulated_spectra(spec);
}

std::shared_ptr<const SpectrumSource> injected_spectra(const Options& options) {
  const std::string& path = options.files.front();
  if (!is_channelised(path, options.input)) {
    series_for_reading(path, options.input);  // which says why, if it is no series either
    throw InputError("{}: is a series, so the output must be a .inf, .dat or .tim", path);
  }
  const OpenedSpectra opened = spectra_for_reading({path}, options.input);
  const SpectraHeader& header = opened.source->header();
  require_disk_space(options.output,
                     bytes_of<float>(header.observation.shape.samples * header.channels()));
  return inject_pulsar(opened.source, {options.pulsar, options.dm.value_or(0)});
}

void simulate_filterbank(const Options& options) {
  if (options.noise.model != NoiseModel::gaussian || options.offset != 0) {
    throw InputError("--noise and --offset go with a series, not a .fil");
  }
  if (options.dm && !options.has_pulsar) throw InputError("in a .fil, --dm needs --period");
  const auto source =
      options.files.empty() ? simulated_spectra(options) : injected_spectra(options);
  write_filterbank(*source, options.output, options.overwrite, options.backend.threads);
  const SpectraHeader& header = source->header();
  log::info("wrote {} spectra of {} channels and {:g} s to {}", header.observation.shape.samples,
            header.channels(), header.observation.shape.tsamp, options.output);
}

void simulate_series(const Options& options) {
  const FilterbankOptions& band = options.filterbank;
  if (band.channels || band.fch1 || band.foff || band.bits || !band.interference.empty()) {
    throw InputError("--channels, --fch1, --foff, --bits and --rfi go with a .fil");
  }
  const bool injecting = !options.files.empty();
  if (injecting && is_channelised(options.files.front(), options.input)) {
    throw InputError("{}: has channels, so the output must be a .fil", options.files.front());
  }
  SeriesHeader header =
      injecting
          ? series_for_reading(options.files.front(), options.input)
          : SeriesHeader{.source = "Simulated", .mjd = 60000, .shape = simulated_shape(options)};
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
}

}  // namespace

int simulate(const Options& options) {
  const std::string name = lowercase(options.output);
  if (name.ends_with(".fil")) {
    simulate_filterbank(options);
  } else if (name.ends_with(".inf") || name.ends_with(".dat") || name.ends_with(".tim")) {
    simulate_series(options);
  } else {
    throw InputError("{}: the name must end in .inf, .dat or .tim, or in .fil", options.output);
  }
  return kSuccess;
}

}  // namespace pleat::app
