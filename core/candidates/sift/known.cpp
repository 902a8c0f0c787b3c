#include "candidates/sift/known.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/rational.hpp>
#include <cmath>
#include <map>
#include <numeric>

#include "candidates/sift/groups.hpp"
#include "timing/barycentre.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

constexpr double kEarthDoppler = 1.1e-4;  // orbit and rotation, rounded up
constexpr double kFieldRadius = 3;        // degrees: a low-frequency beam, or a dish's sidelobes
constexpr double kSpinDownDoubt = 0.05;   // of the change since the catalogue's epoch
constexpr double kUndatedDays = 15'000;   // between the two, at most, where either is not known
constexpr double kMostDoubt = 0.02;       // of the frequency
constexpr double kDmSlack = 2;            // pc/cm^3, and as a share
constexpr double kDmSlackShare = 0.05;
constexpr double kGoodDmShare = 0.8;  // of the best S/N

/// The more pulsars could be in the field, the fewer ratios are tried, to keep chance matches rare.
/// These limit numerator times denominator.
constexpr Count kComplexityInAll = 256;
constexpr Count kMostComplexity = 32;
constexpr Count kLeastComplexityWithDm = 4;

/// A frequency at which a pulsar may show.
struct KnownHarmonic {
  double frequency = 0;
  double slack = 0;  // as a share of that
  const KnownPulsar* pulsar = nullptr;
  boost::rational<Count> ratio{1};

  [[nodiscard]] std::string label() const {
    if (ratio.numerator() == ratio.denominator()) return pulsar->name;
    return fmt::format("{} {}/{}", pulsar->name, ratio.numerator(), ratio.denominator());
  }
};

/// Its frequency when the field was observed, and how far glitches, braking and its orbit may have
/// moved that.
KnownHarmonic expected_of(const KnownPulsar& pulsar, const SeriesHeader& field) {
  const auto change_in = [&](double days) { return pulsar.spin_down * days * kSecondsInDay; };
  const bool is_dated = pulsar.epoch && field.mjd > kDatedMjds.min && field.mjd < kDatedMjds.max;
  const double change = is_dated ? change_in(*field.mjd - *pulsar.epoch) : 0;
  const double doubt = is_dated ? kSpinDownDoubt * change : change_in(kUndatedDays);
  return {pulsar.frequency + change,
          std::min(std::abs(doubt) / pulsar.frequency, kMostDoubt) + pulsar.orbital_speed, &pulsar};
}

/// By rising frequency.
std::vector<KnownHarmonic> harmonics_in(const SeriesHeader& field,
                                        const std::vector<KnownPulsar>& catalogue) {
  std::vector<const KnownPulsar*> pulsars;
  for (const KnownPulsar& pulsar : catalogue) {
    if (!field.position || !pulsar.position ||
        degrees_apart(*field.position, *pulsar.position) <= kFieldRadius) {
      pulsars.push_back(&pulsar);
    }
  }
  std::vector<KnownHarmonic> harmonics;
  for (const KnownPulsar* pulsar : pulsars) {
    const Count complexity =
        std::clamp(kComplexityInAll / std::ssize(pulsars),
                   field.dm && pulsar->dm ? kLeastComplexityWithDm : 1, kMostComplexity);
    const KnownHarmonic own = expected_of(*pulsar, field);
    for (Count p = 1; p <= complexity; ++p) {
      for (Count q = 1; p * q <= complexity; ++q) {
        const double ratio = static_cast<double>(p) / static_cast<double>(q);
        if (std::gcd(p, q) == 1)
          harmonics.push_back({own.frequency * ratio, own.slack, pulsar, {p, q}});
      }
    }
  }
  std::stable_sort(harmonics.begin(), harmonics.end(),
                   [](const auto& a, const auto& b) { return a.frequency < b.frequency; });
  return harmonics;
}

bool could_have_dm(const Candidate& candidate, const SeriesHeader& header, double dm) {
  const Peak& peak = candidate.peak;
  const double offset = std::abs(header.dm.value_or(dm) - dm);
  const double sweep = header.band ? sweep_per_dm(*header.band) : 0;
  return offset <= kDmSlack + kDmSlackShare * dm ||
         (sweep > 0 && offset * sweep <= peak.period * peak.duty_cycle()) ||
         snr_at(candidate.snr_by_dm, static_cast<float>(dm)) >= kGoodDmShare * peak.snr;
}

/// The simplest ratio that fits, and of those the nearest.
KnownHarmonic identify(const Candidate& candidate, const SeriesHeader& header,
                       const std::vector<KnownHarmonic>& harmonics, double most_slack) {
  const double frequency = 1 / candidate.peak.period;
  const double reach =
      kEarthDoppler * frequency + candidate.peak.duty_cycle() / header.shape.duration();
  const auto misfit = [&](const KnownHarmonic& s) {
    return std::pair(s.ratio.numerator() * s.ratio.denominator(),
                     std::abs(s.frequency - frequency));
  };
  KnownHarmonic best;
  const double widest = reach + most_slack * frequency / (1 - most_slack);
  auto next =
      std::ranges::lower_bound(harmonics, frequency - widest, {}, &KnownHarmonic::frequency);
  for (; next != harmonics.end() && next->frequency <= frequency + widest; ++next) {
    if (std::abs(next->frequency - frequency) > reach + next->slack * next->frequency) continue;
    if (best.pulsar != nullptr && misfit(best) <= misfit(*next)) continue;
    const auto& dm = next->pulsar->dm;
    if (!dm || could_have_dm(candidate, header, *dm)) best = *next;
  }
  return best;
}

}  // namespace

void flag_known(std::vector<Candidate>& candidates, const Findings& findings,
                const std::vector<KnownPulsar>& catalogue) {
  if (candidates.empty() || catalogue.empty()) return;
  const auto harmonics = harmonics_in(findings.header(candidates.front().series), catalogue);
  if (harmonics.empty()) return;
  const double most_slack = std::ranges::max(harmonics, {}, &KnownHarmonic::slack).slack;
  std::map<Count, KnownHarmonic> parents;  // by rank
  Count rank = 0;
  for (Candidate& candidate : candidates) {
    ++rank;
    if (const auto& harmonic = candidate.harmonic) {
      const auto parent = parents.find(harmonic->parent);
      if (parent == parents.end()) continue;
      KnownHarmonic own = parent->second;
      own.ratio *= boost::rational<Count>(harmonic->numerator, harmonic->denominator);
      candidate.known = own.label();
      continue;
    }
    const KnownHarmonic seen =
        identify(candidate, findings.header(candidate.series), harmonics, most_slack);
    if (seen.pulsar == nullptr) continue;
    candidate.known = seen.label();
    parents.emplace_hint(parents.end(), rank, seen);
  }
}

}  // namespace pleat
