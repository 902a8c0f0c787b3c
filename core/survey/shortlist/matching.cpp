#include "survey/shortlist/matching.hpp"

#include <boost/math/special_functions/gamma.hpp>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "base/maths/likelihood.hpp"
#include "base/maths/medians.hpp"
#include "model/columns.hpp"
#include "results/ephemeris.hpp"
#include "survey/shortlist/footprint.hpp"
#include "timing/dispersion.hpp"

namespace pleat::shortlist {
namespace {

constexpr Bounds<double> kDriftTurns{0.06, 0.5};  // over the data, between two sightings
/// Shares of a frequency, between dates: for the Earth's orbit, and for a binary or a young pulsar.
constexpr double kEarthShare = 2.2e-4;
constexpr double kBinaryShare = 2e-4;
constexpr double kSidelobeDegrees = 5;   // in another pointing
constexpr double kShelteredShare = 0.2;  // of beams, that miss interference which is strong in one
constexpr double kCoincidence = 0.003;   // the chance under which it is none
constexpr int kControls = 32;            // frequencies on each side, that show that chance
constexpr double kControlShare = 0.2;    // of the frequency, that they reach
constexpr std::size_t kMostPlacesCounted = 32;
constexpr Count kMostRatioTerm = 8;

/// What matching needs of a sighting.
struct Spot {
  double frequency = 0;    // Hz, as it was recorded
  double barycentric = 0;  // NaN if it is not known
  double tolerance = 0;
  double dm = 0;
  double dm_tolerance = 0;
  double snr = 0;
  Count beam = 0;
  Count search = 0;
  Count sighting = 0;
  bool is_undispersed = false;
  bool is_doubted = false;  // so it says nothing against another
  bool is_known = false;
  bool is_refined = false;
  double reach = 0;  // degrees, to which its footprint shows it to be in the same lobe
};

Spot spot_of(const Sighting& seen, Count index) {
  const Candidate& own = seen.candidate;
  const SeriesHeader& header = seen.header;
  const Ephemeris best = best_ephemeris(own, header);
  const double frequency = best.frequency * (1 - mean_slope(best.motion, header.shape.duration()));
  const double sweep = header.band ? sweep_per_dm(*header.band) : 0;
  double dm_tolerance =
      sweep > 0 ? own.peak.period * own.peak.duty_cycle() / sweep : 2 + 0.05 * best.dm;
  if (own.refined && own.refined->dm.error > 0)
    dm_tolerance = std::max(dm_tolerance / 3, 3 * own.refined->dm.error);
  if (!header.dm || own.verdict.has(Reason::narrowband)) dm_tolerance = HUGE_VAL;
  return {frequency,
          frequency / barycentric_rate(header),
          frequency_tolerance(seen),
          best.dm,
          dm_tolerance,
          own.peak.snr,
          seen.beam,
          seen.search,
          index,
          own.verdict.has(Reason::undispersed) || own.verdict.has(Reason::peaks_at_dm_0),
          own.verdict.has(Flag::noise) || own.verdict.has(Flag::transient),
          !own.known.empty(),
          own.refined.has_value()};
}

bool share_dm(const Spot& a, const Spot& b) {
  return std::abs(a.dm - b.dm) <= a.dm_tolerance + b.dm_tolerance;
}

/// Of `count` or more, where `mean` are expected.
double poisson_tail(Count count, double mean) {
  return boost::math::gamma_p(static_cast<double>(count), mean);
}

/// Places among the spots, by rising frequency.
class SpotIndex {
 public:
  void add(double frequency, Count place) {
    frequencies_.push_back(frequency);
    places_.push_back(place);
  }

  [[nodiscard]] std::span<const Count> around(double frequency, double reach) const {
    const auto first = std::ranges::lower_bound(frequencies_, frequency - reach);
    const auto end = std::upper_bound(first, frequencies_.end(), frequency + reach);
    return std::span(places_).subspan(first - frequencies_.begin(), end - first);
  }

  /// How many chance puts as near to a frequency, going by others. Other lines among those do not
  /// count in full.
  [[nodiscard]] double expected(double frequency, double reach) const {
    const double step = std::max(kControlShare * frequency / kControls, reach / 2);
    std::vector<double> counts;
    for (int i = 0; i < kControls; ++i) {
      for (const double side : {-1, 1}) {
        const double offset = side * (4 * reach + i * step);
        counts.push_back(static_cast<double>(around(frequency + offset, reach).size()));
      }
    }
    const double most = 2 * median_of(counts) + 1;
    double sum = 0.1;
    for (const double count : counts) sum += std::min(count, most);
    return sum / static_cast<double>(counts.size());
  }

 private:
  std::vector<double> frequencies_;
  std::vector<Count> places_;
};

class Matcher {
 public:
  Matcher(const std::deque<Sighting>& sightings, const Sky& sky)
      : sky_(sky), by_pointing_(sky.pointings()), owners_(sightings.size(), kFree) {
    for (const Sighting& seen : sightings) spots_.push_back(spot_of(seen, std::ssize(spots_)));
    std::ranges::stable_sort(spots_, std::greater(),
                             [](const Spot& own) { return std::pair(own.snr, own.is_refined); });
    std::vector<Count> order(spots_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](Count i) { return spots_[i].frequency; });
    for (const Count i : order) {
      all_.add(spots_[i].frequency, i);
      by_pointing_[pointing_of(spots_[i])].add(spots_[i].frequency, i);
    }
  }

  std::vector<Signal> run() && {
    for (Count place = 0; place < std::ssize(spots_); ++place) {
      if (owners_[place] == kFree) add_signal(place);
    }
    for (const bool of_interference : {true, false}) {
      for (Count i = 0; i < std::ssize(signals_); ++i) {
        if ((signals_[i].interference.has_value()) == of_interference && !signals_[i].harmonic)
          mark_harmonics(i);
      }
    }
    for (Signal& signal : signals_) {
      for (const Count place : signal.sightings) {
        if (is_in_lobe(spots_[signal.sightings.front()], spots_[place]))
          signal.near.push_back(spots_[place].sighting);
      }
      for (Count& place : signal.sightings) place = spots_[place].sighting;
    }
    return std::move(signals_);
  }

 private:
  static constexpr Count kFree = -1;

  [[nodiscard]] Count pointing_of(const Spot& spot) const { return sky_.pointing_of(spot.beam); }

  /// Whether `other` can be the same source in the sky as `best`.
  [[nodiscard]] bool is_same_source(const Spot& best, const Spot& other) const {
    if (!share_dm(best, other)) return false;
    const bool is_together = pointing_of(best) == pointing_of(other);
    double offset = best.frequency - other.frequency;
    double share = 0;
    if (!is_together) {
      const double at_barycentre = best.barycentric - other.barycentric;
      share = std::isfinite(best.dm_tolerance + other.dm_tolerance) ? kBinaryShare : 0;
      share += std::isnan(at_barycentre) ? kEarthShare : 0;
      offset = std::isnan(at_barycentre) ? offset : at_barycentre;
    }
    if (std::abs(offset) > std::max(best.tolerance, other.tolerance) + share * best.frequency)
      return false;
    return is_within_sight(best, other);
  }

  [[nodiscard]] bool is_in_lobe(const Spot& best, const Spot& other) const {
    return sky_.are_near(best.beam, other.beam) ||
           (best.reach > 0 && sky_.apart(best.beam, other.beam) < best.reach);
  }

  /// Only where the beams' width is not known, and it is bright beyond its neighbours.
  [[nodiscard]] double reach_of(const Spot& best) const {
    if (sky_.has_width(best.beam) || !sky_.is_resolved(best.beam)) return 0;
    std::map<Count, double> snrs;  // by beam
    bool is_beyond = false;
    for (const Count place :
         by_pointing_[pointing_of(best)].around(best.frequency, best.tolerance)) {
      const Spot& other = spots_[place];
      if (!share_dm(best, other)) continue;
      snrs[other.beam] = std::max(snrs[other.beam], other.snr);
      is_beyond |= !is_within_sight(best, other);
    }
    return is_beyond ? sky_.footprint_of(best.beam, snrs) : 0;
  }

  [[nodiscard]] bool is_within_sight(const Spot& best, const Spot& other) const {
    return is_in_lobe(best, other) || (other.snr < kSidelobeShare * best.snr &&
                                       (pointing_of(best) == pointing_of(other) ||
                                        sky_.apart(best.beam, other.beam) < kSidelobeDegrees));
  }

  /// Whether a spot at the same frequency is a sign of interference.
  [[nodiscard]] bool speaks_against(const Spot& best, Count place) const {
    const Spot& other = spots_[place];
    const bool is_source = owners_[place] != kFree && !signals_[owners_[place]].interference;
    if (other.is_doubted || other.is_known || is_source) return false;
    if (!share_dm(best, other)) return !other.is_undispersed && !is_in_lobe(best, other);
    return !is_within_sight(best, other);
  }

  [[nodiscard]] bool is_in_far_beams(const Spot& best) const {
    const SpotIndex& own = by_pointing_[pointing_of(best)];
    std::set<Count> against;
    std::set<Count> alike;
    for (const Count place : own.around(best.frequency, best.tolerance)) {
      const Spot& other = spots_[place];
      if (speaks_against(best, place)) against.insert(other.beam);
      if (share_dm(best, other) && other.snr >= kSidelobeShare * best.snr) alike.insert(other.beam);
    }
    if (!sky_.is_resolved(best.beam)) return std::ssize(alike) > kMostBeamsOfSource;
    return !against.empty() &&
           poisson_tail(std::ssize(against), own.expected(best.frequency, best.tolerance)) <
               kCoincidence;
  }

  /// Whether beams far away were recorded with it, and would have shown interference, but do not.
  [[nodiscard]] bool is_in_one_place(const Spot& best) const {
    const std::span near = by_pointing_[pointing_of(best)].around(best.frequency, best.tolerance);
    if (!sky_.is_resolved(best.beam) || std::ranges::any_of(near, [&](Count place) {
          return !is_within_sight(best, spots_[place]);
        }))
      return false;
    const auto far = std::ranges::count_if(sky_.around(best.beam), [&](const auto& own) {
      return !sky_.are_near(best.beam, own.first);
    });
    const double miss = std::max(std::erfc((best.snr - kUsualThreshold) / 2) / 2, kShelteredShare);
    return is_shown(-static_cast<double>(far) * std::log(miss));
  }

  /// Another pulsar, however often it was seen, is one place in the sky.
  [[nodiscard]] bool recurs(const Spot& best) const {
    std::vector<Count> places;
    const std::span near = all_.around(best.frequency, best.tolerance);
    Count tested = 0;
    for (; tested < std::ssize(near) && places.size() < kMostPlacesCounted; ++tested) {
      const Spot& other = spots_[near[tested]];
      if (pointing_of(other) == pointing_of(best) || !speaks_against(best, near[tested])) continue;
      const auto is_counted = [&](Count beam) {
        return sky_.pointing_of(beam) == pointing_of(other) || sky_.are_near(beam, other.beam);
      };
      if (std::ranges::none_of(places, is_counted)) places.push_back(other.beam);
    }
    if (places.empty()) return false;
    const double share = static_cast<double>(tested) / static_cast<double>(near.size());
    return poisson_tail(std::ssize(places), share * all_.expected(best.frequency, best.tolerance)) <
           kCoincidence;
  }

  void add_signal(Count leader) {
    spots_[leader].reach = reach_of(spots_[leader]);
    const Spot& best = spots_[leader];
    Signal signal;
    if (!best.is_known && is_in_far_beams(best)) signal.interference = Reason::far_beams;
    if (!best.is_known && recurs(best)) signal.interference = Reason::recurs;
    signal.is_in_one_place = best.is_undispersed && !signal.interference && is_in_one_place(best);
    const double reach = 2 * best.tolerance + (kEarthShare + kBinaryShare) * best.frequency;
    for (const Count place : all_.around(best.frequency, reach)) {
      if (owners_[place] != kFree) continue;
      const Spot& other = spots_[place];
      // Interference wanders more than a pulsar does.
      const bool is_its_interference =
          signal.interference.has_value() && !other.is_known && share_dm(best, other) &&
          std::abs(other.frequency - best.frequency) <= 2 * best.tolerance;
      if (place == leader || is_its_interference || is_same_source(best, other))
        signal.sightings.push_back(place);
    }
    std::ranges::sort(signal.sightings);
    for (const Count place : signal.sightings) owners_[place] = std::ssize(signals_);
    signals_.push_back(std::move(signal));
  }

  /// A beam in which a signal is faint may have listed only a multiple or a fraction of it.
  void mark_harmonics(Count parent) {
    const Signal& signal = signals_[parent];
    const bool is_interference = signal.interference.has_value();
    Count last = -1;
    for (const Count place : signal.sightings) {
      const Spot& own = spots_[place];
      if (own.is_doubted || std::exchange(last, pointing_of(own)) == pointing_of(own)) continue;
      for (Count p = 1; p <= kMostRatioTerm; ++p) {
        for (Count q = 1; q <= kMostRatioTerm; ++q) {
          if (p == q || std::gcd(p, q) > 1 || (!is_interference && p * q > kMostRatioTerm))
            continue;
          const double ratio = static_cast<double>(p) / static_cast<double>(q);
          const double reach = own.tolerance * std::max(ratio, 1.0);
          for (const Count near : by_pointing_[last].around(own.frequency * ratio, reach)) {
            const Spot& other = spots_[near];
            Signal& child = signals_[owners_[near]];
            const bool is_its =
                is_interference || (owners_[near] > parent && other.search != own.search &&
                                    is_within_sight(own, other));
            if (is_its && child.sightings.front() == near && !child.interference &&
                !child.harmonic && !other.is_known && share_dm(own, other))
              child.harmonic = {parent, p, q};
          }
        }
      }
      if (!is_interference) return;
    }
  }

  const Sky& sky_;
  std::vector<Spot> spots_;  // best first
  SpotIndex all_;
  std::vector<SpotIndex> by_pointing_;
  std::vector<Count> owners_;  // by spot
  std::vector<Signal> signals_;
};

}  // namespace

double frequency_tolerance(const Sighting& sighting) {
  return std::clamp(2 * sighting.candidate.peak.duty_cycle(), kDriftTurns.min, kDriftTurns.max) /
         sighting.header.shape.duration();
}

std::vector<Signal> match(const std::deque<Sighting>& sightings, const Sky& sky) {
  return Matcher(sightings, sky).run();
}

}  // namespace pleat::shortlist
