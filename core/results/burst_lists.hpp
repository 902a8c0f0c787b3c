#pragma once

#include "model/findings.hpp"

// The unflagged bursts and the pulsars' pulses, for other programs. Their times count from the
// start of the file, even where only a part of it was searched.
namespace pleat {

/// As PRESTO's single_pulse_search.py writes it, in order of time.
std::string singlepulse_text(const Findings& findings);

/// For your_candmaker.py, which makes FETCH's candidates from filterbanks.
std::string fetch_csv(const Findings& findings);

}  // namespace pleat
