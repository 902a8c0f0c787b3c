#include "formats/sigproc.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>

#include "base/errors.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/common/header_checks.hpp"
#include "formats/common/intensity.hpp"
#include "formats/common/stored_values.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

constexpr Count kPrestoSpectra = 2400;  // in each block that it reads of a SIGPROC file

template <typename Stored>
double variance_as(const std::string& bytes) {
  const Count count = std::ssize(bytes) / bytes_of<Stored>(1);
  double sum = 0;
  double squares = 0;
  for (Count i = 0; i < count; ++i) {
    Stored value{};
    std::memcpy(&value, &bytes[bytes_of<Stored>(i)], sizeof value);
    sum += value;
    squares += static_cast<double>(value) * value;
  }
  return squares - sum * sum / static_cast<double>(count);
}

/// Programs disagree on what signed = 1 means, and on the sign of 16-bit series. The wrong reading
/// cuts the noise in two, so the one with the smaller variance is right.
bool looks_signed(const InputFile& file, Count offset, Count bits) {
  std::string bytes(std::min(file.size() - offset, kMebibyte), '\0');
  file.read(offset, std::ssize(bytes), bytes.data());
  return bits == 16 ? variance_as<std::int16_t>(bytes) <= variance_as<std::uint16_t>(bytes)
                    : variance_as<std::int8_t>(bytes) <= variance_as<std::uint8_t>(bytes);
}

SampleType settle_type(const InputFile& file, const SigprocKeys& keys, Count bits, bool dedispersed,
                       std::optional<SampleType> stated, std::vector<std::string>& warnings) {
  check_stated_type(file.path(), bits, stated);
  if (stated) return *stated;
  const double sign = keys.number("signed").value_or(0);
  const bool in_doubt = bits == 16 ? dedispersed || sign != 0 : bits == 8 && sign > 0;
  if (!in_doubt) return type_of_depth(bits, bits == 8 && sign < 0);
  const SampleType type = type_of_depth(bits, looks_signed(file, keys.data_offset, bits));
  warnings.push_back(
      fmt::format("{}: the header leaves the samples' sign in doubt; they look like {}, which "
                  "--dtype overrides",
                  file.path(), sample_type_name(type)));
  return type;
}

/// From one decimal number, ddmmss.s.
double from_packed_angle(double packed) {
  const double size = std::abs(packed);
  const double minutes = std::fmod(std::floor(size / 100), 100);
  return std::copysign(std::floor(size / 1e4) + minutes / 60 + std::fmod(size, 100) / 3600, packed);
}

double to_packed_angle(double angle) {
  const double seconds = std::round(std::abs(angle) * 3600e6) / 1e6;  // so that 59.9999999 carries
  const double minutes = std::floor(seconds / 60);
  return std::copysign(
      1e4 * std::floor(minutes / 60) + 100 * std::fmod(minutes, 60) + std::fmod(seconds, 60),
      angle);
}

std::optional<Position> packed_position(const SigprocKeys& keys) {
  return checked_position(15 * from_packed_angle(keys.number("src_raj").value_or(0)),
                          from_packed_angle(keys.number("src_dej").value_or(0)));
}

void check_data_type(const std::string& path, const SigprocKeys& keys) {
  const double data_type = keys.number("data_type").value_or(2);
  if (data_type >= 3 && data_type <= 5) {
    throw InputError("{}: holds profiles or a spectrum (data_type {}), not a time series", path,
                     data_type);
  }
}

void add_key_warnings(const SigprocKeys& keys, const SeriesHeader& header,
                      std::vector<std::string>& warnings) {
  for (const std::string& key : keys.unknown) {
    warnings.push_back(fmt::format("{}: the unknown header key '{}' is skipped", header.path, key));
  }
  const double stated = keys.number("nsamples").value_or(0);
  if (stated > static_cast<double>(header.shape.samples)) {
    warnings.push_back(fmt::format("{}: may be cut off: it says {} samples and holds {}",
                                   header.path, stated, header.shape.samples));
  }
}

/// PRESTO takes the first channel for the highest, leaves IFs out of its count of samples, and
/// stops at a key that it does not know.
bool presto_reads(const SigprocKeys& keys, const SpectraHeader& header) {
  const SampleType type =
      type_of_depth(header.bits, header.bits == 8 && keys.number("signed").value_or(0) != 0);
  const auto is_there = [&](const char* key) { return keys.numbers.contains(key); };
  return header.frequencies.front() > header.frequencies.back() && header.ifs == 1 &&
         keys.frequency_table.empty() && keys.unknown.empty() && header.observation.type == type &&
         std::ranges::none_of(std::array{"period", "nbins", "refrm"}, is_there);
}

/// The total intensity of spectra that are stored one after another, each IF by IF.
void read_intensity(const StoredValues& values, Count channels, Count ifs, Count summed,
                    Interval spectra, std::span<float> out) {
  if (ifs == 1) {
    values.read(spectra.begin * channels, out);
  } else {
    values.for_each_spectrum(channels * ifs, spectra, [&](Count index, const float* stored) {
      float* intensity = &out[index * channels];
      std::copy_n(stored, channels, intensity);
      for (Count product = 1; product < summed; ++product)
        std::transform(intensity, intensity + channels, stored + product * channels, intensity,
                       std::plus());
    });
  }
  mark_missing(out);
}

void read_sigproc_spectra(const StoredValues& values, Count summed, const SpectraHeader& header,
                          Interval spectra, std::span<std::byte> out) {
  const Count channels = header.channels();
  out = out.first(spectra.size() * header.spectrum_bytes());
  if (header.encoding == Encoding::bytes) return values.read(spectra.begin * channels, out);
  read_intensity(values, channels, header.ifs, summed, spectra, as_floats(out));
}

template <typename T>
std::string encoded(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  } else {
    const std::string text = std::string(value).substr(0, kLongestSigprocWord);
    return encoded(static_cast<std::int32_t>(text.size())) + text;
  }
}

template <typename T>
std::string encoded(const char* key, const T& value) {
  return encoded(key) + encoded(value);
}

/// `entries` say what kind of data follow, and at which frequencies.
std::string header_with(const SeriesHeader& header, const std::string& entries, Count channels,
                        Count ifs, Count bits) {
  const Position position = header.position.value_or(Position{});
  return encoded("HEADER_START") +
         encoded("source_name", header.source.empty() ? "Unknown" : header.source) +
         encoded("telescope_id", sigproc_telescope_id(header.telescope)) +
         encoded("machine_id", 0) +
         encoded("src_raj", std::fmod(to_packed_angle(position.ra / 15), 24e4)) +
         encoded("src_dej", to_packed_angle(position.dec)) + entries +
         encoded("barycentric", header.barycentric.value_or(false) ? 1 : 0) +
         encoded("nchans", static_cast<int>(channels)) + encoded("nifs", static_cast<int>(ifs)) +
         encoded("nbits", static_cast<int>(bits)) + encoded("tstart", header.mjd.value_or(0)) +
         encoded("tsamp", header.shape.tsamp) + encoded("HEADER_END");
}

/// A first frequency and a step where those will do, as PRESTO reads no table.
std::string frequency_entries(const std::vector<double>& frequencies) {
  const Count channels = std::ssize(frequencies);
  const double step = (frequencies.back() - frequencies.front()) /
                      static_cast<double>(std::max<Count>(channels - 1, 1));
  if (same_frequencies(frequencies, evenly_spaced(frequencies.front(), step, channels),
                       1e-6 * std::abs(step))) {
    return encoded("fch1", frequencies.front()) + encoded("foff", step);
  }
  std::string table = encoded("FREQUENCY_START") + encoded("nchans", static_cast<int>(channels));
  for (const double frequency : frequencies) table += encoded("fchannel", frequency);
  return table + encoded("FREQUENCY_END");
}

}  // namespace

OpenedSeries open_sigproc(const std::string& path, const InputOptions& options) {
  const InputFile file(path);
  const SigprocKeys keys = read_sigproc_keys(file);
  if (checked_count(path, "nchans", keys.channels(), kMaxChannels) > 1) {
    throw InputError("{}: holds {} channels, not one time series; dedisperse it first", path,
                     keys.channels());
  }
  check_data_type(path, keys);
  OpenedSeries opened{.header = describe_observation(path, "sigproc", keys)};
  const auto bits = static_cast<Count>(keys.number("nbits").value_or(0));
  if (bits != 8 && bits != 16 && bits != 32) {
    throw InputError("{}: nbits is {}; a time series has 8, 16 or 32", path, bits);
  }
  const Count ifs = checked_count(path, "nifs", keys.number("nifs").value_or(1), kMaxIfs);

  SeriesHeader& header = opened.header;
  header.dm = keys.number("refdm");
  header.position = packed_position(keys);
  const double frequency = keys.number("fch1").value_or(0);
  const double width = std::abs(keys.number("foff").value_or(0));
  if (frequency > 0 && width > 0 && std::isfinite(frequency + width)) {
    header.band = Band{frequency, frequency, width, 1};
  } else if (frequency > 0 && std::isfinite(frequency)) {
    header.top_frequency = frequency;
  }
  header.shape.samples = file.whole_samples(keys.data_offset, ifs * bits / 8);
  header.type = settle_type(file, keys, bits, true, options.type, opened.warnings);
  const Count summed = ifs_to_sum(header, ifs, options, opened.unnamed_ifs);
  if (ifs > 1) {
    header.load = [path, offset = keys.data_offset, bits, type = header.type, ifs,
                   summed](std::span<float> samples) {
      const StoredValues values{std::make_shared<InputFile>(path), offset, bits, type};
      read_intensity(values, 1, ifs, summed, {0, std::ssize(samples)}, samples);
      return 0.0;
    };
  }
  add_key_warnings(keys, header, opened.warnings);
  return opened;
}

OpenedSpectra open_sigproc_spectra(const std::string& path, const InputOptions& options) {
  const auto file = std::make_shared<const InputFile>(path);
  const SigprocKeys keys = read_sigproc_keys(*file);
  check_data_type(path, keys);
  SpectraHeader header = describe_filterbank(path, "sigproc", keys);
  header.bits = checked_depth(path, "nbits", keys.number("nbits"));
  header.encoding = header.bits <= 8 && header.ifs == 1 ? Encoding::bytes : Encoding::floats;

  OpenedSpectra opened;
  SeriesHeader& observation = header.observation;
  observation.inverted = options.invert;
  observation.position = packed_position(keys);
  observation.type = settle_type(*file, keys, header.bits, observation.dm.has_value(), options.type,
                                 opened.warnings);
  const Count data_bits = 8 * (file->size() - keys.data_offset);
  const Count spectrum_bits = header.channels() * header.ifs * header.bits;
  observation.shape.samples = data_bits / spectrum_bits;
  if (data_bits % spectrum_bits >= 8) {
    opened.warnings.push_back(
        fmt::format("{}: the last spectrum is cut short, and is left out", path));
  }
  if (presto_reads(keys, header)) header.presto_block = kPrestoSpectra;
  const Count summed = ifs_to_sum(observation, header.ifs, options, opened.unnamed_ifs);
  add_key_warnings(keys, observation, opened.warnings);
  const StoredValues values{file, observation.data_offset, header.bits, observation.type};
  opened.source =
      spectra_read_by(std::move(header), std::bind_front(read_sigproc_spectra, values, summed));
  return opened;
}

std::string sigproc_header(const SeriesHeader& header) {
  // Readers want a frequency even of data that have none.
  const double top = header.band                ? header.band->highest
                     : header.top_frequency > 0 ? header.top_frequency
                                                : 1400;
  return header_with(
      header,
      encoded("data_type", 2) + encoded("refdm", header.dm.value_or(0)) + encoded("fch1", top), 1,
      1, 32);
}

std::string sigproc_header(const SpectraHeader& header) {
  return header_with(header.observation,
                     encoded("data_type", 1) + frequency_entries(header.frequencies),
                     header.channels(), header.ifs, header.bits);
}

}  // namespace pleat
