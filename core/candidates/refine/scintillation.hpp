#pragma once

#include <span>

#include "model/candidate.hpp"

namespace pleat::refine {

struct SubbandFlux {
  double log_frequency = 0;  // over one within the band
  double flux = 0;
  double variance = HUGE_VAL;  // infinite where there are no data
};

struct Scintillation {
  Measurement index;
  std::vector<double> fluxes;  // by sub-band: its likeliest, which is never negative
};

/// A power law, about which the sub-bands scatter by a share of their flux that is fitted too.
Scintillation fit_scintillation(std::span<const SubbandFlux> subbands);

}  // namespace pleat::refine
