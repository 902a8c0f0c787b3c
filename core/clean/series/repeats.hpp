#pragma once

#include "clean/series/events.hpp"

namespace pleat {

/// Marks the events, which are in order, that are shown to be the pulses of a source: their
/// distances from their neighbours are multiples of one period, and they are alike. Neighbours
/// alone count, so an orbit or a long null does no harm. Two that are alike count if they lie
/// within `longest_period` samples. With 0 for that, only their times count.
void mark_repeats(std::span<Event> events, double longest_period);

/// Where the pulses lie that were too faint to be events, between those that repeat.
std::vector<Event> turns_between(std::span<const Event> events);

}  // namespace pleat
