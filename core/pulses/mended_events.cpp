#include "pulses/mended_events.hpp"

#include <cmath>

namespace pleat::pulses {
namespace {

constexpr std::size_t kMostEvents = 256;
constexpr Count kShortestSide = 16;              // samples that give the level beside an event
constexpr Bounds<double> kEventWidths{0.5, 40};  // of the pulse; mending takes its wings too

}  // namespace

std::vector<MendedEvent> mended_events(std::span<const float> recorded,
                                       std::span<const float> mended) {
  const Count size = std::ssize(mended);
  const auto is_mended = [&](Count i) {
    return i < size && std::isnan(mended[i]) && !std::isnan(recorded[i]);
  };
  std::vector<MendedEvent> events;
  for (Count first = 0, end = 0; first < size && events.size() < kMostEvents; first = end + 1) {
    for (end = first; is_mended(end);) ++end;
    if (end == first) continue;
    const Count side = std::max(end - first, kShortestSide);
    WeightedMean offset;
    for (Count i = std::max<Count>(first - side, 0); i < std::min(end + side, size); ++i) {
      if (!std::isnan(mended[i] + recorded[i]))
        offset.add(static_cast<double>(recorded[i]) - mended[i]);
    }
    MendedEvent event{first};
    for (Count i = first; i < end; ++i)
      event.samples.push_back(static_cast<float>(recorded[i] - offset.mean()));

    // The centre of its highest part.
    const auto [least, most] = std::ranges::minmax(event.samples);
    WeightedMean place;
    for (Count i = first; i < end; ++i) {
      const double height =
          std::max(0.0, event.samples[i - first] - (static_cast<double>(least) + most) / 2);
      place.add(static_cast<double>(i) + 0.5, height);
    }
    event.centre = place.mean();
    if (!std::isnan(event.centre)) events.push_back(std::move(event));
  }
  return events;
}

bool fits(const MendedEvent& event, const PulseTrain& train, double tsamp, const Frame& frame) {
  const double width = std::max(train.ducy * train.period, tsamp);
  const double offset = turns_from_pulse(train, event.centre * tsamp, frame) * train.period;
  const double widths = static_cast<double>(event.samples.size()) * tsamp / width;
  return offset < width && widths >= kEventWidths.min && widths <= kEventWidths.max;
}

}  // namespace pleat::pulses
