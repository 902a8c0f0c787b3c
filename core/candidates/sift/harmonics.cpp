#include "candidates/sift/harmonics.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/log.hpp"

namespace pleat {
namespace {

/// Frequencies that are looked up, from the best candidate down. A bright pulsar needs some
/// thousands; the limit keeps the time linear whatever the peaks are.
constexpr Count kMostLookups = 500'000;
constexpr Count kComparisonsPerLookup = 8;  // cost as much

constexpr double kGreatestComplexity = 5e4;  // numerator times denominator
/// A pulse has no power in harmonics beyond this many over its duty cycle.
constexpr double kHarmonicContent = 2;
constexpr double kLeastContrast = 0.1;
/// A fundamental that a multiple outscores has this share of its S/N, and this lead in strength.
constexpr double kFundamentalShare = 0.8;
constexpr double kFundamentalLead = 1.15;
constexpr Count kHighestMultiple = 8;

bool is_simpler(const Harmonic& ratio, const std::optional<Harmonic>& other) {
  return !other || ratio.numerator * ratio.denominator < other->numerator * other->denominator;
}

}  // namespace

bool Harmonics::may_be_parent(Count group) {
  if (harmonics_[group]) return false;
  if (effort_ < kMostLookups) return true;
  if (!std::exchange(warned_, true)) {
    log::warning("there are too many candidates to seek the harmonics of those below S/N {:.1f}",
                 groups_[group].snr);
  }
  return false;
}

template <typename Visit>
void Harmonics::for_groups_at(Count p, Count q, Count leader, const SourceResponse& response,
                              const Visit& visit) {
  const double frequency =
      groups_[leader].frequency * static_cast<double>(p) / static_cast<double>(q);
  const double reach = response.match_reach(frequency, p * q);
  const Interval near = index_.between(frequency - reach, frequency + reach);
  effort_ += 1 + near.size() / kComparisonsPerLookup;
  for (Count i = near.begin; i < near.end; ++i) {
    if (owners_[i] == kUnowned && response.lies_at(groups_[i], frequency, p * q)) visit(i);
  }
}

// S/N times the root of the boxcar's length does not depend on the resolution, and is greatest at
// the fundamental.
std::optional<Count> Harmonics::find_fundamental(Count group, const SourceResponse& response,
                                                 Count rank) {
  const PeakGroup& multiple = groups_[group];
  if (!may_be_parent(group) || !multiple.is_unresolved()) return std::nullopt;
  std::optional<Count> found;
  double greatest = kFundamentalLead * multiple.snr * std::sqrt(multiple.width);
  for (Count n = 2; n <= kHighestMultiple; ++n) {
    for_groups_at(1, n, group, response, [&](Count i) {
      const PeakGroup& other = groups_[i];
      const double strength = other.snr * std::sqrt(other.width);
      if (!harmonics_[i] && strength > greatest && other.snr >= kFundamentalShare * multiple.snr &&
          other.is_unresolved() &&
          snr_at(multiple.curve, other.dm) >= kFundamentalShare * other.snr) {
        greatest = strength;
        found = i;
        harmonics_[group] = Harmonic{rank, n, 1};
      }
    });
  }
  return found;
}

// A fold at p/q of a source's frequency has q pulses, and 1/sqrt(pq) of the S/N.
void Harmonics::mark(Count leader, const SourceResponse& response) {
  if (!may_be_parent(leader)) return;
  const PeakGroup& source = groups_[leader];
  const double fundamental = source.frequency;
  const double own_contrast = std::max(kLeastContrast, 1 - source.width * fundamental);
  const double complexity =
      std::min(kGreatestComplexity, std::pow(response.greatest_loss(index_.weakest()), 2));
  const double most_p = std::min(complexity, kHarmonicContent / (source.width * fundamental));
  for (Count p = 1; p <= static_cast<Count>(most_p); ++p) {
    const double multiple = static_cast<double>(p) * fundamental;
    const auto first_q = static_cast<Count>(std::max(1.0, multiple / groups_.back().frequency));
    const auto last_q = static_cast<Count>(
        std::min(complexity / static_cast<double>(p), multiple / groups_.front().frequency + 1));
    for (Count q = first_q; q <= last_q; ++q) {
      if (std::gcd(p, q) > 1 || p == q) continue;
      const double loss = std::sqrt(static_cast<double>(p * q));
      const Harmonic ratio{owners_[leader] + 1, p, q};
      for_groups_at(p, q, leader, response, [&](Count i) {
        // The folded pulses are 1/multiple seconds apart, and a boxcar that long sees none.
        const double contrast =
            std::max(kLeastContrast, 1 - groups_[i].width * multiple) / own_contrast;
        if (is_simpler(ratio, harmonics_[i]) &&
            response.has_harmonic(groups_[i], loss / std::sqrt(contrast))) {
          harmonics_[i] = ratio;
        }
      });
    }
  }
}

}  // namespace pleat
