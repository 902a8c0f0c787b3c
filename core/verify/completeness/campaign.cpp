#include "verify/completeness/campaign.hpp"

#include <numeric>
#include <random>
#include <set>

#include "base/log.hpp"
#include "base/parallel.hpp"
#include "results/ephemeris.hpp"
#include "search/look/trial_choice.hpp"
#include "timing/dispersion.hpp"
#include "verify/completeness/test_bed.hpp"

namespace pleat::completeness {
namespace {

constexpr int kPeriods = 5;
constexpr double kFewestTurns = 16;
constexpr std::array kDucys{0.005, 0.02, 0.08};
constexpr double kUsualDucy = kDucys[1];
constexpr double kNulling = 0.7;
constexpr double kUsualShare = 0.92;  // of the ideal S/N, in white noise

constexpr Bounds<Count> kRounds{11, 64};
constexpr double kBytesOfAllRounds = 16.0 * 1024 * kMebibyte;
constexpr std::size_t kEnoughOutcomes = 16;
constexpr std::size_t kMostInRound = 48;
constexpr std::size_t kMostInPoints = 3;  // each adds to the noise until it is found
constexpr int kDraws = 8;                 // for a place in a round
/// The most that the others may add to the variance of the noise that one is seen in.
constexpr double kMostCrosstalk = 0.12;
constexpr Bounds<double> kOverHalf{1.0, 1.45};  // the ideal S/N that is injected, over snr_50
constexpr double kPeriodJitter = 0.05;
constexpr double kDmJitter = 0.1;
constexpr double kSameTurns = 0.25;  // over the data, between a pulsar and its candidate
constexpr double kSameWidths = 3;    // of sweep, likewise

Bounds<double> searched_periods(const Observation& observation) {
  Bounds<double> all{HUGE_VAL, 0};
  for (const ScheduledGroup& group : observation.groups) {
    for (const SearchedRange& range : group.described)
      all = {std::min(all.min, range.period_min), std::max(all.max, range.period_max)};
  }
  return all;
}

/// Period against duty cycle at one DM. The other DMs, and nulling, are tried at the usual duty.
std::vector<MapPoint> cells_for(Bounds<double> searched, const TestBed& bed) {
  const Shape& shape = bed.header().shape;
  const double margin = std::min(1.15, std::cbrt(searched.max / searched.min));
  const double first = searched.min * margin;
  const double last =
      std::max(first, std::min(searched.max / margin, shape.duration() / kFewestTurns));
  const int periods = std::min(kPeriods, 1 + static_cast<int>(std::log2(last / first) * 1.5));
  const double usual_dm = bed.dms()[bed.dms().size() / 2];
  std::vector<MapPoint> cells;
  for (int i = 0; i < periods; ++i) {
    const double period = first * std::pow(last / first, periods > 1 ? i / (periods - 1.0) : 0.5);
    for (const double ducy : kDucys) cells.push_back({period, ducy, usual_dm});
    for (const double dm : bed.dms()) {
      if (dm != usual_dm) cells.push_back({period, kUsualDucy, dm});
    }
    cells.push_back({period, kUsualDucy, usual_dm, kNulling});
  }
  for (MapPoint& cell : cells) cell.guess = kUsualShare;
  return cells;
}

/// The share of a pulse's S/N that noise of this spectrum leaves.
double share_in(std::span<const NoisePoint> noise, const MapPoint& cell) {
  double kept = 0;
  double all = 0;
  for (int k = 1; k * cell.ducy < 1; ++k) {
    const double power = std::exp(-7.12 * std::pow(k * cell.ducy, 2));
    const auto point = std::ranges::lower_bound(noise, k / cell.period, {}, &NoisePoint::frequency);
    kept += power / (point == noise.end() ? 1 : std::fmax(point->model, 1));
    all += power;
  }
  return std::sqrt(kept / all);
}

class Campaign {
 public:
  Campaign(const Observation& observation, Engine& engine, const SearchJob& job)
      : settings_(observation.settings),
        engine_(engine),
        job_(job),
        bed_(observation),
        periods_(searched_periods(observation)),
        cells_(cells_for(periods_, bed_)),
        duration_(bed_.header().shape.duration()),
        sweep_(bed_.is_channelised() ? sweep_per_dm(bed_.header().band.value()) : 0),
        threshold_(std::max(settings_.threshold.least_snr(), 3.0)) {
    settings_.sift.catalogue.clear();
    settings_.bursts.search = false;
    if (!bed_.is_channelised()) settings_.dm.reset();  // the files are chosen
  }

  std::vector<MapPoint> run(Count rounds) && {
    const log::Silence silence;  // each round would say what the first look at the data has said
    for (Count round = 0; round < rounds; ++round) {
      const std::vector<Injection> injections = next_round();
      if (injections.empty()) break;
      const Findings findings = search_with(injections);
      record(injections, findings);
      for (MapPoint& cell : cells_) {
        if (round == 0) cell.guess *= share_in(findings.overview.noise, cell);
      }
      if (job_.progress)
        job_.progress(static_cast<double>(round + 1) / static_cast<double>(rounds));
    }
    for (MapPoint& cell : cells_) estimate(cell, threshold_);
    return std::move(cells_);
  }

 private:
  struct Injection {
    Count cell;
    DispersedPulsar source;
    double seen;           // the S/N that it is expected to have
    double crosstalk = 0;  // what the others add to the variance of its noise

    [[nodiscard]] double width() const { return source.pulsar.period * source.pulsar.duty_cycle; }
  };

  /// The standard's distributions differ between libraries.
  double uniform(double low, double high) {
    return std::lerp(low, high, std::ldexp(static_cast<double>(random_() >> 11), -53));
  }

  Injection draw(Count index, double half) {
    const MapPoint& cell = cells_[index];
    const double over = uniform(kOverHalf.min, kOverHalf.max);
    const double period = uniform(
        std::max(cell.period * (1 - kPeriodJitter), std::midpoint(cell.period, periods_.min)),
        std::min(cell.period * (1 + kPeriodJitter), std::midpoint(cell.period, periods_.max)));
    const double spread = bed_.is_channelised() && bed_.dms().size() > 1
                              ? kDmJitter * (cell.dm - bed_.dms().front() / 2)
                              : 0;
    Injection own{
        index,
        {{period, over * half, cell.ducy, uniform(0, 1)}, cell.dm + uniform(-spread, spread)},
        over * threshold_};
    if (cell.nulling == 0) return own;
    // Just that share of the turns is empty, so that even a slow pulsar has some pulses.
    std::vector<bool>& is_on = own.source.is_on;
    is_on.resize(static_cast<std::size_t>(std::min(duration_ / period + 1, 1e5)));
    double left = std::ceil((1 - cell.nulling) * static_cast<double>(is_on.size()));
    for (std::size_t turn = 0; turn < is_on.size(); ++turn) {
      is_on[turn] = uniform(0, static_cast<double>(is_on.size() - turn)) < left;
      left -= is_on[turn] ? 1 : 0;
    }
    return own;
  }

  /// What one pulse train adds to the variance under another's filter, for an S/N of 1.
  [[nodiscard]] double overlap(const Injection& a, const Injection& b) const {
    if (!bed_.is_channelised() && a.source.dm != b.source.dm) return 0;
    const double smear = 0.68 * sweep_ * (a.source.dm - b.source.dm);
    return 1.5 * a.width() * b.width() / std::hypot(a.width(), b.width(), smear) / duration_;
  }

  [[nodiscard]] bool are_related(const Injection& a, const Injection& b) const {
    const auto [fast, slow] = std::minmax(a.source.pulsar.period, b.source.pulsar.period);
    for (int q = 1; q <= 3; ++q) {
      const double p = std::round(q * slow / fast);
      if (p <= 8 && std::abs(q / fast - p / slow) * duration_ < 1.2) return true;
    }
    return false;
  }

  bool join(Injection own, std::vector<Injection>& round) const {
    for (const Injection& other : round) {
      own.crosstalk += other.seen * other.seen * overlap(own, other);
      if (are_related(own, other) || own.crosstalk > kMostCrosstalk ||
          other.crosstalk + own.seen * own.seen * overlap(own, other) > kMostCrosstalk)
        return false;
    }
    for (Injection& other : round) other.crosstalk += own.seen * own.seen * overlap(own, other);
    round.push_back(std::move(own));
    return true;
  }

  /// The cells with the fewest outcomes go first, and of those the widest, which are hardest to
  /// fit.
  std::vector<Injection> next_round() {
    std::vector<double> halves;
    std::set<std::tuple<std::size_t, double, Count>> waiting;
    for (MapPoint& cell : cells_) {
      const std::size_t need = std::ranges::any_of(cell.outcomes, &Outcome::is_unflagged)
                                   ? cell.outcomes.size()
                                   : cell.outcomes.size() / 2;
      waiting.emplace(need, -cell.period * cell.ducy, std::ssize(halves));
      halves.push_back(estimate(cell, threshold_));
    }
    std::vector<Injection> round;
    while (!waiting.empty() &&
           round.size() < (bed_.header().is_points() ? kMostInPoints : kMostInRound)) {
      const auto [count, width, index] = waiting.extract(waiting.begin()).value();
      if (count >= kEnoughOutcomes) break;
      for (int tries = 0; tries < kDraws; ++tries) {
        if (!join(draw(index, halves[index]), round)) continue;
        if (!cells_[index].outcomes.empty()) waiting.emplace(count + 1, width, index);
        break;
      }
    }
    return round;
  }

  Findings search_with(std::span<const Injection> injections) {
    std::vector<DispersedPulsar> pulsars;
    for (const Injection& own : injections) pulsars.push_back(own.source);
    std::vector<std::optional<DispersedPulses>> made(bed_.header().is_points() ? 0
                                                                               : pulsars.size());
    parallel_for(std::ssize(made), engine_.threads(),
                 [&](Count i, int) { made[i] = bed_.pulses_of(pulsars[i]); });
    std::vector<DispersedPulses> pulses;
    for (std::size_t i = 0; i < made.size(); ++i) {
      cells_[injections[i].cell].signal = made[i].value().mean_signal() / pulsars[i].pulsar.snr;
      pulses.push_back(std::move(made[i].value()));
    }
    const Observation observation = observe(bed_.with(pulsars, std::move(pulses)), {settings_});
    // The first DM shows what is undispersed.
    std::vector<double> dms{observation.inputs.front().value().dm.value_or(0)};
    for (const DispersedPulsar& own : pulsars) dms.push_back(own.dm);
    return search(observation, engine_,
                  {.machines = job_.machines,
                   .share = trials_at_rest(observation, dms),
                   .refines_share = true,
                   .timeline = job_.timeline});
  }

  /// A pulsar at the frequency of a source that the data have themselves would count as found,
  /// however faint. Such sources show in the other rounds, and those outcomes are dropped.
  void record(std::span<const Injection> injections, const Findings& findings) {
    const double reach = 2 * kSameTurns / duration_;
    for (const Injection& own : injections)
      tried_.emplace_back(own.cell, 1 / own.source.pulsar.period, outcome_of(own, findings));
    for (const Candidate& candidate : findings.candidates) {
      const double frequency = 1 / candidate.peak.period;
      const auto is_it = [&](const Injection& own) {
        return std::abs(frequency - 1 / own.source.pulsar.period) < reach;
      };
      if (!candidate.is_flagged() && std::ranges::none_of(injections, is_it))
        occupied_.insert(frequency);
    }
    for (MapPoint& cell : cells_) cell.outcomes.clear();
    for (const auto& [cell, frequency, outcome] : tried_) {
      if (occupied_.lower_bound(frequency - reach) == occupied_.upper_bound(frequency + reach))
        cells_[cell].outcomes.push_back(outcome);
    }
  }

  [[nodiscard]] Outcome outcome_of(const Injection& own, const Findings& findings) const {
    const PulsarSpec& pulsar = own.source.pulsar;
    Outcome outcome{pulsar.snr / std::sqrt(1 + own.crosstalk)};
    for (const Candidate& candidate : findings.candidates) {
      const SeriesHeader& header = findings.header(candidate.series);
      const double dm_error = std::abs(header.dm.value_or(0) - own.source.dm);
      const double frequency = best_ephemeris(candidate, header).frequency;
      const bool is_it =
          std::abs(frequency - 1 / pulsar.period) * duration_ < kSameTurns &&
          (bed_.is_channelised()
               ? dm_error * sweep_ <
                     kSameWidths *
                         std::max(own.width(), candidate.peak.period * candidate.peak.duty_cycle())
               : dm_error == 0);
      if (!is_it || outcome.is_unflagged) continue;
      outcome.found = candidate.peak.snr;
      outcome.is_unflagged = !candidate.is_flagged();
    }
    return outcome;
  }

  Settings settings_;
  Engine& engine_;
  const SearchJob& job_;
  TestBed bed_;
  Bounds<double> periods_;  // that are searched
  std::vector<MapPoint> cells_;
  double duration_;
  double sweep_;  // seconds for each unit of DM
  double threshold_;
  std::mt19937_64 random_;
  std::vector<std::tuple<Count, double, Outcome>> tried_;  // with the cell and the frequency
  std::set<double> occupied_;                              // Hz
};

}  // namespace

std::vector<MapPoint> measure(const Observation& observation, Engine& engine, const SearchJob& job,
                              std::optional<Count> rounds) {
  const SpectrumSource* spectra = observation.spectra.get();
  if (spectra != nullptr && spectra->header().observation.inverted)
    throw InputError("{}: pulsars cannot be added to an inverted filterbank",
                     observation.files.front());
  const double bytes = spectra == nullptr
                           ? 1
                           : static_cast<double>(spectra->header().spectrum_bytes() *
                                                 spectra->header().observation.shape.samples);
  const auto suitable =
      static_cast<Count>(std::clamp<double>(kBytesOfAllRounds / bytes, kRounds.min, kRounds.max));
  return Campaign(observation, engine, job).run(rounds.value_or(suitable));
}

}  // namespace pleat::completeness
