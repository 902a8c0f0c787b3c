#pragma once

#include <span>
#include <vector>

#include "clean/series/noise_by_scale.hpp"

// Spikes, impulses, fill values, steps and bright pulses all show as jumps between neighbouring
// nodes of a series' pyramid. Jumps are gathered into events, and those that do not repeat are
// mended.
namespace pleat {

struct Jump {
  enum : int { kRunStart = -1, kRunEnd = -2 };
  Count node = 0;  // the earlier of the two; for a constant run, its first or last sample
  int level = 0;   // or one of the above
  float size = 0;  // over the level's limit; negative for a fall
};

struct Event {
  enum class Kind { faint, strong, run };
  Interval samples;
  Kind kind = Kind::faint;
  bool is_dip = false;
  bool is_bump = false;  // it rises, and then falls
  float size = 0;        // of its largest jump
  bool repeats = false;
  double period = 0;  // samples, roughly; 0 unless it repeats at a known one
};

/// In order and apart, each as finely placed as its jumps allow. Those that repeat are marked.
std::vector<Event> gather_events(std::vector<Jump> jumps, const ConditioningPlan& plan);

/// Leaves out `blank`, and takes `offset` off the samples from there to the next patch.
struct Patch {
  Interval blank;
  float offset = 0;
};

struct Mending {
  std::vector<Patch> patches;  // in order; the first is at sample 0, unless there are none
  Count outliers = 0;
  Count runs = 0;
  Count steps = 0;
};

/// The stretches before and after each event that does not repeat, whose means tell a step.
std::vector<Interval> sides_of(std::span<const Event> events, const NoiseByScale& noise,
                               const ConditioningPlan& plan);

Mending mend_events(std::span<const Event> events, std::span<const BlockMean> sides,
                    const NoiseByScale& noise);

/// Whether the events hold so much of the variance, at their own scale, that it is shown.
bool raise_noise(std::span<const Event> events, Count samples);

/// Blanks the events, with their wings, so that the noise can be measured without them.
std::vector<Patch> hide_pulses(const std::vector<Event>& events, Count samples);

}  // namespace pleat
