#include "formats/common/time_cut.hpp"

#include <algorithm>
#include <cmath>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

/// Returns the first sample that is kept.
Count cut_header(SeriesHeader& header, const Bounds<double>& time) {
  const double tsamp = header.shape.tsamp;
  const Bounds<double> part = wanted_part(header, header.shape.duration(), time);
  const Interval kept{std::llround(part.min / tsamp), std::llround(part.max / tsamp)};
  if (kept.size() < 2) throw InputError("{}: --time leaves fewer than two samples", header.path);
  header.shape.samples = kept.size();
  header.start += static_cast<double>(kept.begin) * tsamp;
  if (header.mjd) *header.mjd += static_cast<double>(kept.begin) * tsamp / kSecondsInDay;
  for (Interval& gap : header.padding)
    gap = {std::max(gap.begin, kept.begin) - kept.begin, std::min(gap.end, kept.end) - kept.begin};
  std::erase_if(header.padding, [](const Interval& gap) { return gap.size() <= 0; });
  return kept.begin;
}

}  // namespace

Bounds<double> wanted_part(SeriesHeader& header, double duration, const Bounds<double>& time) {
  if (!(time.min < duration)) {
    throw InputError(
        "{}: lasts {:.6g} s, and --time starts at {:.6g} s; it counts from the start of the data",
        header.path, duration, time.min);
  }
  if (header.file_duration == 0) header.file_duration = duration;
  return {time.min, std::min(time.max, duration)};
}

void cut_to(SeriesHeader& header, const Bounds<double>& time) {
  const Count all = header.shape.samples;
  const Count size = sample_bytes(header.type);
  // PRESTO counts the padding at the end, which `shape` leaves out.
  if (header.format == "presto" && path_exists(header.data_path)) {
    header.file_duration = static_cast<double>(InputFile(header.data_path).whole_samples(0, size)) *
                           header.shape.tsamp;
  }
  const Count first = cut_header(header, time);
  if (!header.load) {
    header.data_offset += first * size;
    return;
  }
  require_room(header.path, static_cast<double>(bytes_of<float>(all)), "reading it whole");
  header.load = [load = std::move(header.load), all, first](std::span<float> samples) {
    std::vector<float> whole(all);
    const double offset = load(whole);
    std::copy_n(whole.begin() + first, samples.size(), samples.begin());
    return offset;
  };
}

std::shared_ptr<const SpectrumSource> part_of(std::shared_ptr<const SpectrumSource> source,
                                              const InputOptions& options) {
  SpectraHeader header = source->header();
  const Count first = options.time ? cut_header(header.observation, *options.time) : 0;
  if (options.position) header.observation.position = options.position;
  auto read = [whole = std::move(source), first](const SpectraHeader&, Interval spectra,
                                                 std::span<std::byte> out) {
    whole->read({first + spectra.begin, first + spectra.end}, out);
  };
  return spectra_read_by(std::move(header), std::move(read));
}

}  // namespace pleat
