#include "formats/spectra/spectra_parts.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/errors.hpp"
#include "formats/common/header_checks.hpp"
#include "formats/common/stored_values.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

struct PlacedPart {
  std::shared_ptr<const SpectrumSource> source;
  Interval spectra;  // within the observation
};

void read_part_as(Encoding encoding, const SpectrumSource& part, Interval spectra,
                  std::span<std::byte> out) {
  if (part.header().encoding == encoding) return part.read(spectra, out);
  std::vector<std::uint8_t> bytes(spectra.size() * part.header().channels());
  part.read(spectra, std::as_writable_bytes(std::span(bytes)));
  std::copy(bytes.begin(), bytes.end(), as_floats(out).begin());
}

void read_parts(const std::vector<PlacedPart>& parts, const SpectraHeader& header, Interval spectra,
                std::span<std::byte> out) {
  const auto room = [&](Count begin, Count end) {
    return out.subspan((begin - spectra.begin) * header.spectrum_bytes(),
                       (end - begin) * header.spectrum_bytes());
  };
  Count next = spectra.begin;
  for (const auto& [source, held] : parts) {
    const Count begin = std::clamp(held.begin, next, spectra.end);
    const Count end = std::clamp(held.end, next, spectra.end);
    fill_missing(as_floats(room(next, begin)));
    if (begin < end)
      read_part_as(header.encoding, *source, {begin - held.begin, end - held.begin},
                   room(begin, end));
    next = end;
  }
}

const SeriesHeader& observation_of(const OpenedSpectra& part) {
  return part.source->header().observation;
}

[[noreturn]] void refuse_pair(const SeriesHeader& a, const SeriesHeader& b,
                              const std::string& cause) {
  throw InputError("{} and {} are not parts of one observation: {}", a.path, b.path, cause);
}

void check_alike(const SpectraHeader& first, const SpectraHeader& other) {
  const SeriesHeader& a = first.observation;
  const SeriesHeader& b = other.observation;
  const auto compare = [&](const char* what, const auto& x, const auto& y) {
    if (x != y) refuse_pair(a, b, fmt::format("their {} differ ({} and {})", what, x, y));
  };
  compare("formats", a.format, b.format);
  compare("numbers of channels", first.channels(), other.channels());
  if (!same_frequencies(first.frequencies, other.frequencies,
                        0.01 * a.band.value_or(Band{}).channel_width)) {
    refuse_pair(a, b,
                fmt::format("their channels' frequencies differ ({} to {} and {} to {} MHz)",
                            first.frequencies.front(), first.frequencies.back(),
                            other.frequencies.front(), other.frequencies.back()));
  }
  if (std::abs(a.shape.tsamp - b.shape.tsamp) > 1e-10 * a.shape.tsamp) {
    compare("sample times", a.shape.tsamp, b.shape.tsamp);
  }
  compare("bits per sample", first.bits, other.bits);
  compare("sample types", sample_type_name(a.type), sample_type_name(b.type));
  compare("numbers of IFs", first.ifs, other.ifs);
  compare("numbers of IFs to add", a.summed_ifs, b.summed_ifs);
  compare("sources", a.source, b.source);
  compare("barycentric flags", a.barycentric.value_or(false), b.barycentric.value_or(false));
  compare("DMs", a.dm.value_or(0), b.dm.value_or(0));
  if (!a.mjd || !b.mjd) refuse_pair(a, b, "a start time is missing");
}

/// The spectra that are missing between `end` and `part`, to the nearest one. Negative if they
/// overlap.
double gap_before(const SeriesHeader& part, const SeriesHeader& first, Count end) {
  constexpr double kMjdRounding = 2e-6;  // seconds; a double holds an MJD to 0.6 microseconds
  const double start = (part.mjd.value_or(0) - first.mjd.value_or(0)) * kSecondsInDay;
  const double seconds = start - static_cast<double>(end) * first.shape.tsamp;
  return std::abs(seconds) < kMjdRounding ? 0 : std::round(seconds / first.shape.tsamp);
}

}  // namespace

OpenedSpectra join_parts(std::vector<OpenedSpectra> parts) {
  if (parts.size() == 1) return parts.front();
  Count present = 0;
  for (const OpenedSpectra& part : parts) {
    check_alike(parts.front().source->header(), part.source->header());
    present += observation_of(part).shape.samples;
  }
  std::stable_sort(parts.begin(), parts.end(), [](const auto& a, const auto& b) {
    return observation_of(a).mjd < observation_of(b).mjd;
  });

  OpenedSpectra joined{.note = parts.front().note};
  SpectraHeader header = parts.front().source->header();
  std::vector<Interval>& gaps = header.observation.padding;
  gaps.clear();
  std::vector<PlacedPart> placed;
  Count end = 0;
  double missing = 0;
  const SeriesHeader* previous = &observation_of(parts.front());
  for (const OpenedSpectra& part : parts) {
    const SeriesHeader& current = observation_of(part);
    const double gap = gap_before(current, header.observation, end);
    const double seconds = std::abs(gap) * current.shape.tsamp;
    if (gap < 0) refuse_pair(*previous, current, fmt::format("they overlap by {:g} s", seconds));
    missing += gap;
    if (missing > kMostMissingPerPresent * static_cast<double>(present)) {
      refuse_pair(*previous, current, fmt::format("they are {:g} s apart", seconds));
    }
    if (gap > 0) {
      joined.warnings.push_back(fmt::format("{:g} s are missing between {} and {}", seconds,
                                            previous->path, current.path));
    }
    if (gap > 0 || part.source->header().encoding == Encoding::floats) {
      header.encoding = Encoding::floats;
    }
    const Count begin = end + static_cast<Count>(gap);
    gaps.push_back({end, begin});
    for (const Interval& own : current.padding)
      gaps.push_back({begin + own.begin, begin + own.end});
    end = begin + current.shape.samples;
    placed.push_back({part.source, {begin, end}});
    joined.files.push_back(current.path);
    joined.warnings.insert(joined.warnings.end(), part.warnings.begin(), part.warnings.end());
    if (!joined.data_problem) joined.data_problem = part.data_problem;
    previous = &current;
  }
  header.observation.shape.samples = end;
  keep_long_gaps(header.observation);
  joined.source =
      spectra_read_by(std::move(header), std::bind_front(read_parts, std::move(placed)));
  return joined;
}

}  // namespace pleat
