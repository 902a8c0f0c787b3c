#pragma once

#include "search/inputs/inputs.hpp"
#include "search/pipeline.hpp"

// Series at named DMs, which are folded or written out. They are loaded and modelled as for a
// search, and so are without the same faults and interference.
namespace pleat {

struct NamedPeriod {
  std::optional<double> period;  // seconds; if absent, the ephemeris's
  std::optional<TimingModel> ephemeris;
  bool is_fixed = false;  // only the template's phase and width are fitted
  ToaRequest toas;
};

/// One candidate of one series. The settings give the DM, the acceleration and the jerk. Bright
/// sources at other DMs and periods are subtracted.
Findings fold(Inputs inputs, Settings settings, const NamedPeriod& named, Engine& engine);

using SeriesSink = std::function<void(const RangeGroup&, Count series, std::span<const float>)>;

/// The observation is opened for series only. All its sources are left in.
void make_series(const Observation& observation, Engine& engine, const SeriesSink& sink);

}  // namespace pleat
