#pragma once

#include "formats/series/event_list.hpp"

namespace pleat {

/// A list, and where the samples lie among its times.
struct PlacedEvents {
  EventList events;
  double start = 0;
  double step = 0;
};

/// For SeriesHeader::load. An event counts if its own chip was recording. While a chip is not, its
/// mean rate stands in for it, so that its good times leave no pattern; while none is, the samples
/// are missing. The first call says how many events were kept.
std::function<double(std::span<float>)> event_counter(std::string path,
                                                      std::vector<PlacedEvents> lists,
                                                      std::optional<Bounds<double>> energy);

struct EventPoints {
  Points points;  // their times are in steps
  Count all = 0;  // events
  Count kept = 0;
};

/// The same events, up to `end` steps. None are merged: against an even exposure, that can
/// look like pulses.
EventPoints read_event_points(const std::string& path, std::span<const PlacedEvents> lists,
                              std::optional<Bounds<double>> energy, double end);

}  // namespace pleat
