#include "formats/common/header_checks.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "formats/series/samples.hpp"

namespace pleat {

Count checked_count(const std::string& path, const char* key, std::optional<double> value,
                    Count most) {
  if (!value) throw InputError("{}: the header has no {}", path, key);
  if (!(*value >= 1 && *value <= static_cast<double>(most)) || *value != std::floor(*value)) {
    throw InputError("{}: {} is {}; it must be from 1 to {}", path, key, *value, most);
  }
  return static_cast<Count>(*value);
}

Count checked_depth(const std::string& path, const char* key, std::optional<double> bits) {
  if (!bits) throw InputError("{}: the header has no {}", path, key);
  for (const int depth : {1, 2, 4, 8, 16, 32}) {
    if (*bits == depth) return depth;
  }
  throw InputError("{}: {} is {}; it must be 1, 2, 4, 8, 16 or 32", path, key, *bits);
}

double checked_tsamp(const std::string& path, const char* key, std::optional<double> seconds) {
  if (!seconds) throw InputError("{}: the header has no sample time ({})", path, key);
  if (*seconds >= 1e-15 && *seconds <= 1e15) return *seconds;
  throw InputError("{}: the sample time is {:g} s; it must be positive, from 1e-15 to 1e15 s", path,
                   *seconds);
}

void check_stated_type(const std::string& path, Count bits, std::optional<SampleType> stated) {
  if (!stated || 8 * sample_bytes(*stated) == bits) return;
  throw InputError("{}: has {}-bit samples, so they cannot be {}", path, bits,
                   sample_type_name(*stated));
}

std::vector<double> evenly_spaced(double first, double step, Count channels) {
  std::vector<double> frequencies(channels);
  for (Count i = 0; i < channels; ++i) frequencies[i] = first + static_cast<double>(i) * step;
  return frequencies;
}

bool same_frequencies(const std::vector<double>& a, const std::vector<double>& b,
                      double tolerance) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [&](double x, double y) { return std::abs(x - y) <= tolerance; });
}

void set_frequencies(SpectraHeader& header, std::vector<double> frequencies, double width) {
  const std::string& path = header.observation.path;
  for (const double frequency : frequencies) {
    if (frequency >= 1e-3 && frequency <= 1e9) continue;
    throw InputError("{}: a channel is at {:g} MHz; frequencies must be from 0.001 to 1e9 MHz",
                     path, frequency);
  }
  std::vector<double> sorted = frequencies;
  std::sort(sorted.begin(), sorted.end());
  if (const auto twin = std::adjacent_find(sorted.begin(), sorted.end()); twin != sorted.end()) {
    throw InputError("{}: two channels have the same frequency, {} MHz", path, *twin);
  }
  Band band{sorted.front(), sorted.back(), std::isfinite(width) ? std::abs(width) : 0,
            std::ssize(sorted)};
  if (band.channel_width == 0 && band.channels > 1) {
    std::adjacent_difference(sorted.begin(), sorted.end(), sorted.begin());
    const auto median = sorted.begin() + band.channels / 2;
    std::nth_element(sorted.begin() + 1, median, sorted.end());
    band.channel_width = *median;
  }
  header.observation.band = band;
  header.frequencies = std::move(frequencies);
}

std::optional<Count> beam_number(std::optional<double> value) {
  if (!(value >= 0 && value < 1e9)) return {};
  return static_cast<Count>(*value);
}

SeriesHeader describe_observation(const std::string& path, const char* format,
                                  const SigprocKeys& keys) {
  const auto text = [&](const char* key) {
    return keys.texts.contains(key) ? keys.texts.at(key) : "";
  };
  SeriesHeader header{.path = path,
                      .format = format,
                      .source = text("source_name"),
                      .telescope = sigproc_telescope_name(keys.number("telescope_id").value_or(-1)),
                      .shape = {0, checked_tsamp(path, "tsamp", keys.number("tsamp"))},
                      .data_path = path,
                      .data_offset = keys.data_offset};
  if (header.telescope.empty()) header.telescope = text("telescope");
  if (const auto mjd = keys.number("tstart"); mjd && std::isfinite(*mjd)) header.mjd = mjd;
  if (const auto flag = keys.number("barycentric")) header.barycentric = *flag != 0;
  header.beam = beam_number(keys.number("ibeam"));
  return header;
}

SpectraHeader describe_filterbank(const std::string& path, const char* format,
                                  const SigprocKeys& keys) {
  SpectraHeader header{.observation = describe_observation(path, format, keys)};
  // Telescopes record topocentric data, and the key comes only with barycentring.
  header.observation.barycentric = header.observation.barycentric.value_or(false);
  const double data_type = keys.number("data_type").value_or(1);
  if (data_type == 2 || data_type == 6) header.observation.dm = keys.number("refdm");
  header.ifs = checked_count(path, "nifs", keys.number("nifs").value_or(1), kMaxIfs);

  const Count channels = checked_count(path, "nchans", keys.number("nchans"), kMaxChannels);
  const auto first = keys.number("fch1");
  const auto step = keys.number("foff");
  if (std::ssize(keys.frequency_table) == channels) {
    set_frequencies(header, keys.frequency_table, 0);
  } else if (!keys.frequency_table.empty()) {
    throw InputError("{}: has {} channels, but its table lists {} frequencies", path, channels,
                     keys.frequency_table.size());
  } else if (first && step) {
    set_frequencies(header, evenly_spaced(*first, *step, channels), *step);
  } else {
    throw InputError("{}: the header does not give the frequencies (fch1 and foff)", path);
  }
  return header;
}

}  // namespace pleat
