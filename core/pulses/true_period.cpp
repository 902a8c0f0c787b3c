#include "pulses/true_period.hpp"

#include <array>
#include <numeric>
#include <set>

#include "base/maths/likelihood.hpp"
#include "base/parallel.hpp"
#include "pulses/heights.hpp"

namespace pleat::pulses {
namespace {

/// A boxcar of fewer coadds reads a pulse by where it falls between them, which may alternate.
constexpr double kFewestCoadds = 3;
/// Of a mean height, whatever its S/N: what sampling and digitising may add to it.
constexpr double kHeightError = 0.02;
/// Among more, an error in the noise would pass for pulses that vary.
constexpr Count kFewHeights = 256;
constexpr Count kMostSortings = 1 << 20;  // heights times steps, in the search for a long period

/// At `factor` times the frequency, with a pulse where the train has one in that turn.
PulseTrain scaled(PulseTrain train, double factor, Count turn = 0) {
  const double phase = (train.phase + static_cast<double>(turn)) * factor;
  train.period /= factor;
  train.ducy = std::min(train.ducy * factor, 0.5);
  train.phase = phase - std::floor(phase);
  return train;
}

/// Into how many equal parts a turn must be cut for the pulses that the train misses to lie on the
/// cuts, more often than by chance. `width` is in turns.
Count parts_by_other_pulses(std::span<const OtherPulse> others, double width) {
  Count best = 1;
  double best_gain = 0;
  for (Count parts = 2; 4 * width * static_cast<double>(parts) < 1; ++parts) {
    const auto own = static_cast<double>(parts);
    const auto hits = std::ranges::count_if(others, [&](const OtherPulse& pulse) {
      return std::abs(std::remainder(pulse.phase * own, 1)) < width * own;
    });
    const double gain = gain_of_hits(static_cast<double>(hits), static_cast<double>(others.size()),
                                     2 * width * own) -
                        cost_of(own);
    if (gain > best_gain) std::tie(best, best_gain) = std::pair(parts, gain);
  }
  return best;
}

/// Whether odd pulses are shown to be higher than even ones, earlier or wider. An interpulse is
/// seldom the pulse's twin, and in a steady source a small difference tells.
bool pulses_alternate(const Trace& trace, const PulseTrain& train, const PulseMeter& meter) {
  const double width = meter.filter().width();
  const Interval turns = turns_in(trace, train);
  const auto readings = at_each_pulse(trace, train, [&](double time) {
    return std::array{meter.snr_at(time - 0.7 * width), meter.snr_at(time),
                      meter.snr_at(time + 0.7 * width)};
  });
  Moments heights;
  std::array<std::array<Moments, 2>, 3> traits;  // time, width and height, of even and odd turns
  for (Count turn = turns.begin; turn < turns.end; ++turn) {
    const auto [early, height, late] = readings[turn - turns.begin];
    if (std::isnan(height + early + late)) continue;
    heights.add(height);
    traits[0].at(turn & 1).add(late - early);
    traits[1].at(turn & 1).add(late + early);
    traits[2].at(turn & 1).add(height);
  }
  return std::ranges::any_of(traits, [&](const std::array<Moments, 2>& own) {
    const auto& [even, odd] = own;
    const double freedom = heights.count - 2;
    const double variance =
        std::fmax((even.squares_about_mean() + odd.squares_about_mean()) / freedom, 2);
    const double difference = std::abs(even.sum / even.count - odd.sum / odd.count);
    const double deviate = difference / std::sqrt(variance / even.count + variance / odd.count);
    // Student's, as the variance is itself measured.
    return is_shown(freedom / 2 * std::log1p(deviate * deviate / freedom), 6 / train.ducy) &&
           is_shown(gain_of(difference / (2 * kHeightError * heights.sum / heights.count)));
  });
}

/// Heights on a lattice of times. A period of `step` places sorts them into that many components.
class Lattice {
 public:
  Lattice(std::vector<float> snrs, double ducy, bool is_gaussian)
      : snrs_(std::move(snrs)),
        ducy_(ducy),
        by_pulses_(is_gaussian && (std::ssize(snrs_) <= kFewHeights || shows_a_pulse(snrs_))) {
    for (const float snr : snrs_) {
      if (!std::isnan(snr)) all_.add(snr);
    }
    variance_ = std::fmax(all_.variance(), 1) + std::pow(kHeightError * all_.sum, 2) / all_.count;
  }

  struct Rival {
    double evidence = 0;
    Count strongest = 0;  // component
  };

  /// Each component pays for its phase.
  [[nodiscard]] Rival rival(Count step) const {
    const std::vector<WeightedMean> means = means_at(step);
    Rival rival;
    double best = 0;
    Count shown = 0;
    for (Count first = 0; first < step; ++first) {
      std::vector<float> own;
      for (Count i = first; by_pulses_ && i < std::ssize(snrs_); i += step) own.push_back(snrs_[i]);
      const double gain = by_pulses_ ? gain_of_pulses(own) : steady_gain(means[first]);
      // A profile has one component for sure.
      if (gain > best) rival.strongest = first;
      rival.evidence += std::max(0.0, surplus(std::min(gain, best), trials(step)));
      best = std::max(best, gain);
      shown += is_shown(gain, trials(step)) ? 1 : 0;
    }
    rival.evidence += surplus(best, trials(step));
    // Heights that are not lognormal let each component fit its own a little better.
    if (step > 1 && shown == step && !differ(means)) rival.evidence = -HUGE_VAL;
    return rival;
  }

  /// The step whose best component is strongest, if the source is steady.
  [[nodiscard]] Count best_steady_step(Count most) const {
    std::pair<double, Count> best{0, 1};
    for (Count step = 1; step <= std::min(most, 2 + kMostSortings / std::ssize(snrs_)); ++step) {
      for (const WeightedMean& mean : means_at(step))
        best = std::max(best, {steady_gain(mean) - cost_of(static_cast<double>(step)), step});
    }
    return best.second;
  }

  /// The longest step that joins all the pulses that show by themselves, or 0.
  [[nodiscard]] Count common_step() const {
    Count common = 0;
    std::optional<Count> first;
    for (Count i = 0; i < std::ssize(snrs_); ++i) {
      if (!is_shown(gain_of(snrs_[i]), static_cast<double>(snrs_.size()))) continue;
      if (!first) first = i;
      common = std::gcd(common, i - *first);
    }
    return common;
  }

 private:
  [[nodiscard]] double trials(Count step) const { return static_cast<double>(step) / ducy_; }

  /// By more than the scatter within them.
  [[nodiscard]] bool differ(std::span<const WeightedMean> means) const {
    double between = -all_.sum * all_.sum / all_.count;
    for (const WeightedMean& mean : means) between += mean.sum * mean.mean();
    const double within = (all_.squares_about_mean() - between) / all_.count;
    const auto step = std::ssize(means);
    return is_shown(between / std::fmax(within, 1) / 2,
                    trials(step) * static_cast<double>(step - 1));
  }

  [[nodiscard]] double steady_gain(const WeightedMean& mean) const {
    return gain_of(mean.sum / std::sqrt(mean.count * variance_));
  }

  [[nodiscard]] std::vector<WeightedMean> means_at(Count step) const {
    std::vector<WeightedMean> means(step);
    Count component = 0;
    for (const float snr : snrs_) {
      if (!std::isnan(snr)) means[component].add(snr);
      if (++component == step) component = 0;
    }
    return means;
  }

  std::vector<float> snrs_;
  double ducy_;
  bool by_pulses_;  // or by the means alone
  Moments all_;
  double variance_ = 1;  // of a height
};

}  // namespace

std::optional<OtherPeriod> true_period(const Trace& trace, const PulseTrain& train,
                                       const PulseMeter& meter, const PeriodHints& hints) {
  Count parts = hints.pulses_in_profile;
  if (parts == 1 && hints.is_gaussian)
    parts = parts_by_other_pulses(hints.other_pulses, meter.filter().width() / train.period);
  const PulseTrain places = scaled(train, static_cast<double>(parts));
  PulseTrain read = places;
  read.ducy = std::max(places.ducy, kFewestCoadds * trace.tsamp / places.period);
  std::optional<PulseMeter> other;
  const PulseMeter& reader =
      parts == 1 && read.ducy == train.ducy ? meter : other.emplace(trace, read, meter.sums());
  std::vector<float> snrs = reader.snrs(trace, read);
  if (snrs.empty()) return std::nullopt;
  const Lattice lattice(std::move(snrs), std::min(read.ducy, 1.0), hints.is_gaussian);

  // A period needs two turns.
  const auto most = static_cast<Count>(trace.length() / 2 / places.period);
  Count best = parts;
  Lattice::Rival winner = lattice.rival(parts);
  // A few counts in one component mean less than their S/N says.
  if (!hints.is_gaussian) winner.evidence += kMargin;
  std::vector<Count> steps;
  for (const Count step :
       std::set<Count>{1, 2, 3, lattice.best_steady_step(most), lattice.common_step()}) {
    if (step >= 1 && step <= most && step != parts && (hints.is_gaussian || step <= 2 * parts))
      steps.push_back(step);
  }
  std::vector<Lattice::Rival> rivals(steps.size());
  in_parts(std::ssize(steps), [&](Count i) { rivals[i] = lattice.rival(steps[i]); });
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (rivals[i].evidence > winner.evidence)
      std::tie(best, winner) = std::pair(steps[i], rivals[i]);
  }
  // Whichever is left, the train's own period or that of its parts, may be half the true one.
  const bool is_own = best == parts;
  const PulseTrain& left = is_own ? train : places;
  if ((is_own || best == 1) && most >= 2 * best && hints.is_gaussian &&
      left.ducy * left.period >= kFewestCoadds * trace.tsamp &&
      pulses_alternate(trace, left, is_own ? meter : reader))
    best *= 2;
  if (best == parts || !(winner.evidence > 0)) return std::nullopt;
  const Count common = std::gcd(parts, best);
  return OtherPeriod{{parts / common, best / common},
                     scaled(places, 1 / static_cast<double>(best),
                            turns_in(trace, places).begin + winner.strongest)};
}

}  // namespace pleat::pulses
