#pragma once

#include "plan/observation.hpp"
#include "timing/known_motion.hpp"

namespace pleat {

/// Dates an observation's series at the barycentre, and gives them the delays of the Earth and of
/// its ephemeris where those are to be taken out. Warns where the Earth would smear a phase bin of
/// `finest_bin` seconds and cannot be allowed for. Throws an InputError if what was asked for
/// cannot be done.
void follow_source(Observation& observation, double finest_bin);

/// The seconds between the pulses of the observation's ephemeris, at the middle of its first
/// series.
double period_of_ephemeris(const Observation& observation);

/// Throws an InputError unless timing programs can be told when and where the first series is from.
void require_toa_site(const Observation& observation);

/// Returns the code of the place that the times then hold at.
std::string place_toas(const Observation& observation, std::span<Toa> toas);

/// For results that were stored without one. Empty if the header says too little.
std::optional<Dating> dating_of(const SeriesHeader& header);

}  // namespace pleat
