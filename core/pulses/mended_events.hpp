#pragma once

#include "pulses/trace.hpp"

// Mending cannot know that a lone bright event is a faint source's best pulse. A fold can.
namespace pleat::pulses {

/// A rise that was left out of a series.
struct MendedEvent {
  Count first = 0;
  std::vector<float> samples;  // at the level of the mended series
  double centre = 0;           // samples from the start of the series
};

/// Those that are missing in `mended` but not in `recorded`, up to a limit.
std::vector<MendedEvent> mended_events(std::span<const float> recorded,
                                       std::span<const float> mended);

/// Whether the event lies on one of the train's pulses, and is about as wide.
bool fits(const MendedEvent& event, const PulseTrain& train, double tsamp, const Frame& frame);

}  // namespace pleat::pulses
