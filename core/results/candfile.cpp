#include "results/candfile.hpp"

#include <fmt/format.h>

#include "results/ephemeris.hpp"

namespace pleat {

// PulsarX folds with F1, and reads acc only where F1 is 0, so giving both counts it once. It tells
// a row's layout by its length, but carries values over from longer rows, so all have one layout.
std::string candidates_candfile(const Findings& findings) {
  std::vector<RecordedSpin> spins;
  bool has_orbits = false;
  bool has_f2 = false;
  for (const Candidate& candidate : findings.candidates) {
    const RecordedSpin& spin = spins.emplace_back(recorded_spin(findings, candidate));
    has_orbits |= spin.orbit.period > 0;
    has_f2 |= has_orbits || spin.f2 != 0;
  }
  std::string text = fmt::format("#id dm acc F0 F1{}{} S/N\n", has_f2 ? " F2" : "",
                                 has_orbits ? " Pb A1 T0 OM ECC" : "");
  for (std::size_t i = 0; i < spins.size(); ++i) {
    const Candidate& candidate = findings.candidates[i];
    const Ephemeris best = best_ephemeris(candidate, findings.header(candidate.series));
    const RecordedSpin& spin = spins[i];
    text += fmt::format("{} {:.8g} {:.8g} {:.12g} {:.8g}", i + 1, best.dm,
                        0 - kSpeedOfLight * spin.f1 / spin.f0, spin.f0, spin.f1);
    if (has_f2) text += fmt::format(" {:.8g}", spin.f2);
    if (has_orbits) {
      // Days, light-seconds, an MJD and radians. It divides by the period even of no orbit.
      const KeplerOrbit& orbit = spin.orbit;
      text += fmt::format(" {:.12g} {:.10g} {:.11f} {:.10g} {:.10g}",
                          orbit.period > 0 ? orbit.period / kSecondsInDay : 1, orbit.size,
                          orbit.epoch, orbit.periastron, orbit.eccentricity);
    }
    text += fmt::format(" {:.3f}\n", best.snr);
  }
  return text;
}

}  // namespace pleat
