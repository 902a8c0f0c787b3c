#include "formats/lists/rfifind_mask.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"

namespace pleat {
namespace {

constexpr Count kMostMaskCells = Count{1} << 31;

class MaskReader {
 public:
  explicit MaskReader(const std::string& path) : file_(path) {}

  template <typename T>
  std::vector<T> take(Count count) {
    require(count >= 0 && bytes_of<T>(count) <= file_.size() - offset_);
    std::vector<T> values(count);
    file_.read(offset_, bytes_of<T>(count), values.data());
    offset_ += bytes_of<T>(count);
    return values;
  }

  /// Each is from 0 to `end` - 1.
  std::vector<std::int32_t> take_indices(Count count, Count end) {
    auto indices = take<std::int32_t>(count);
    for (const Count index : indices) require(index >= 0 && index < end);
    return indices;
  }

  /// A list may repeat what a user named twice, so it can be somewhat longer than `end`.
  std::vector<std::int32_t> take_counted_indices(Count end) {
    const Count count = take<std::int32_t>(1).front();
    require(count <= end + kMaxChannels);
    return take_indices(count, end);
  }

  void require(bool sound) const {
    if (!sound) throw InputError("{}: cut off, damaged, or not an rfifind mask", file_.path());
  }

 private:
  InputFile file_;
  Count offset_ = 0;
};

struct MaskHeader {
  double mjd = 0;
  double interval = 0;  // seconds
  double lowest = 0;    // MHz
  double channel_width = 0;
  Count channels = 0;
  Count intervals = 0;
};

MaskHeader take_mask_header(MaskReader& reader) {
  const auto reals = reader.take<double>(6);  // after two thresholds
  const auto counts = reader.take<std::int32_t>(3);
  const MaskHeader mask{reals[2], reals[3], reals[4], reals[5], counts[0], counts[1]};
  reader.require(mask.channels > 0 && mask.channels <= kMaxChannels && mask.intervals > 0 &&
                 counts[2] > 0 && mask.interval > 0);
  return mask;
}

/// The cause, if the mask was made for other data.
std::optional<std::string> mask_misfit(const MaskHeader& mask, const SpectraHeader& data) {
  SeriesHeader observation = data.observation;
  if (observation.file_duration > 0) {  // a mask is of the whole file
    observation.shape.samples = std::llround(observation.file_duration / observation.shape.tsamp);
    if (observation.mjd) *observation.mjd -= observation.start / kSecondsInDay;
  }
  const Band band = observation.band.value_or(Band{});
  if (mask.channels != data.channels()) {
    return fmt::format("it has {} channels, not {}", mask.channels, data.channels());
  }
  // PRESTO takes a SIGPROC file's first channel for the highest even where the band ascends.
  const double mislabelled = data.frequencies.front() - (band.highest - band.lowest);
  const auto starts_at = [&](double frequency) {
    return std::abs(mask.lowest - frequency) < 0.25 * band.channel_width;
  };
  if (!(starts_at(band.lowest) || (observation.format == "sigproc" && starts_at(mislabelled))) ||
      !(std::abs(std::abs(mask.channel_width) - band.channel_width) < 0.01 * band.channel_width)) {
    return fmt::format("its band starts at {:g} MHz in steps of {:g}, not at {:g} in steps of {:g}",
                       mask.lowest, mask.channel_width, band.lowest, band.channel_width);
  }
  const double tsamp = observation.shape.tsamp;
  if (observation.mjd && !(std::abs(mask.mjd - *observation.mjd) <= 1e-9 + tsamp / kSecondsInDay)) {
    return fmt::format("it starts at MJD {:.9f}, not {:.9f}", mask.mjd, *observation.mjd);
  }
  const double block = mask.interval / tsamp;
  if (!(block > 0.5 && block < 1e15 && std::abs(block - std::round(block)) <= 1e-6 * block)) {
    return fmt::format("its intervals of {:g} s are not a whole number of samples of {:g} s",
                       mask.interval, tsamp);
  }
  // The last interval may have been dropped or padded.
  const Count whole = observation.shape.samples / std::llround(block);
  if (mask.intervals < whole || mask.intervals > whole + 1) {
    return fmt::format("it covers {:g} s, not {:g} s",
                       static_cast<double>(mask.intervals) * mask.interval,
                       observation.shape.duration());
  }
  return std::nullopt;
}

}  // namespace

Mask read_rfifind_mask(const std::string& path, const SpectraHeader& data) {
  MaskReader reader(path);
  const MaskHeader header = take_mask_header(reader);
  const Count channels = header.channels;
  if (const auto cause = mask_misfit(header, data)) {
    throw InputError("{}: was made for other data than {}: {}", path, data.observation.path,
                     *cause);
  }
  if (header.intervals * channels > kMostMaskCells) {
    throw InputError("{}: has {} intervals of {} channels; the limit is 2^31 in all", path,
                     header.intervals, channels);
  }
  require_room(path, static_cast<double>(header.intervals * (channels + 8)), "holding it");
  const auto bad_channels = reader.take_counted_indices(channels);
  const auto bad_intervals = reader.take_counted_indices(header.intervals);
  const auto counts = reader.take_indices(header.intervals, channels + 1);

  // rfifind counts channels from the lowest frequency.
  std::vector<Count> stored(channels);
  std::iota(stored.begin(), stored.end(), 0);
  std::sort(stored.begin(), stored.end(),
            [&](Count a, Count b) { return data.frequencies[a] < data.frequencies[b]; });

  Mask mask{.block = std::llround(header.interval / data.observation.shape.tsamp),
            .flagged = std::vector<std::uint8_t>(header.intervals * channels),
            .skipped = std::llround(data.observation.start / data.observation.shape.tsamp)};
  const auto flag_all = [&](Count interval) {
    std::fill_n(&mask.flagged[interval * channels], channels, 1);
  };
  const auto flag = [&](Count interval, const std::vector<std::int32_t>& listed) {
    for (const Count channel : listed) mask.flagged[interval * channels + stored[channel]] = 1;
  };
  for (const Count interval : bad_intervals) flag_all(interval);
  for (Count interval = 0; interval < header.intervals; ++interval) {
    flag(interval, bad_channels);
    if (counts[interval] == channels) {
      flag_all(interval);
    } else {
      flag(interval, reader.take_indices(counts[interval], channels));
    }
  }
  return mask;
}

}  // namespace pleat
