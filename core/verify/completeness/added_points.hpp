#pragma once

#include "verify/simulate/filterbank.hpp"

namespace pleat::completeness {

/// Those points with the pulsars. A light curve's values change, and with --invert they dip.
/// A list gets more events, as many as give that S/N if counts are taken
/// for Gaussian.
Points with_pulsars(const SeriesHeader& header, std::span<const DispersedPulsar> pulsars);

}  // namespace pleat::completeness
