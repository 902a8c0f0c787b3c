#include "results/candfile.hpp"

#include <fmt/format.h>

#include "results/ephemeris.hpp"

namespace pleat {

// PulsarX folds with F1, and reads acc only where F1 is 0, so giving both counts it once.
std::string candidates_candfile(const Findings& findings) {
  std::string text = "#id dm acc F0 F1 S/N\n";
  Count rank = 0;
  for (const Candidate& candidate : findings.candidates) {
    const Ephemeris best = best_ephemeris(candidate, findings.header(candidate.series));
    text += fmt::format("{} {:.8g} {:.8g} {:.12g} {:.8g} {:.3f}\n", ++rank, best.dm, best.accel(),
                        best.frequency, best.frequency_derivative(), best.snr);
  }
  return text;
}

}  // namespace pleat
