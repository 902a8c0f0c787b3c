#include "candidates/bursts/sporadic_sources.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/medians.hpp"
#include "candidates/bursts/arrival_period.hpp"
#include "candidates/bursts/matched_filter.hpp"
#include "candidates/bursts/periodic_source.hpp"
#include "candidates/bursts/track.hpp"
#include "candidates/order.hpp"
#include "candidates/refine/refinement.hpp"
#include "candidates/sift/known.hpp"
#include "timing/dispersion.hpp"

namespace pleat::bursts {
namespace {

constexpr double kMostFalseAlarm = 0.01;  // in one search
constexpr double kShortestInWidths = 8;
constexpr Count kMostDmsTried = 16;
constexpr Count kListedBins = 1024;

using Train = std::vector<const Burst*>;

/// The unflagged bursts that are no pulsar's, by DM. Each train has its brightest, by time.
std::vector<Train> trains_in(const Findings& findings) {
  const std::vector<PeriodicSource> sources = PeriodicSource::all_in(findings);
  Train left;
  for (const Burst& burst : findings.bursts) {
    const auto is_its_pulsar = [&](const PeriodicSource& own) {
      return own.has(burst) && own.is_pulsar();
    };
    if (!burst.is_flagged() && std::ranges::none_of(sources, is_its_pulsar)) left.push_back(&burst);
  }
  std::ranges::stable_sort(left, std::greater(), &Burst::snr);
  std::vector<Train> trains;
  while (!left.empty() && std::ssize(trains) < kMostDmsTried) {
    const Burst& best = *left.front();
    const auto others = std::ranges::stable_partition(left, [&](const Burst* own) {
      return std::abs(own->dm.value - best.dm.value) <=
             dm_tolerance(own->dm.error, best.dm.error,
                          std::max(own->width.value, best.width.value),
                          findings.header(best.series));
    });
    Train train(left.begin(), std::min(others.begin(), left.begin() + kMostPulses));
    left.erase(left.begin(), std::max(others.begin(), left.begin() + 1));
    std::ranges::sort(train, {}, [](const Burst* own) { return own->time.value; });
    if (train.size() >= 3) trains.push_back(std::move(train));
  }
  return trains;
}

Measurement mean_dm(const Train& train) {
  WeightedMean dm;
  for (const Burst* own : train)
    dm.add(own->dm.value, own->dm.error > 0 ? std::pow(own->dm.error, -2) : own->snr);
  return {dm.mean(), train.front()->dm.error > 0 ? 1 / std::sqrt(dm.count) : NAN};
}

double usual_width(const Train& train) {
  std::vector<double> widths;
  for (const Burst* own : train) widths.push_back(own->width.value);
  return median_of(std::move(widths));
}

/// At one DM, the error of its time is that of its middle.
std::optional<ArrivalPeriod> period_of(const Train& train, const SeriesHeader& header) {
  const Measurement dm = mean_dm(train);
  std::vector<Measurement> times;
  for (const Burst* own : train) {
    const double lag =
        own->dm.error > 0 ? std::min(own->time.error / own->dm.error, widest_sweep(header)) : 0;
    times.push_back(
        {source_time({}, own->time.value + (own->dm.value - dm.value) * lag, frame_of(header)),
         0.6 * own->width.value / own->snr});
  }
  return period_of_arrivals(times,
                            kShortestInWidths * std::max(usual_width(train), header.shape.tsamp));
}

Candidate candidate_of(const Train& train, const ArrivalPeriod& found, const Findings& findings,
                       const Residual& residual) {
  const Settings& settings = residual.observation().settings;
  const Measurement dm = mean_dm(train);
  const Count series = (*std::ranges::min_element(train, {}, [&](const Burst* own) {
                         return std::abs(findings.header(own->series).dm.value_or(0) - dm.value);
                       }))->series;
  const double period = found.period.value;
  PulseTrain pulses{.period = period,
                    .dm = dm.value,
                    .phase = found.epoch / period - std::floor(found.epoch / period),
                    .ducy = std::hypot(usual_width(train), kSigmasInFwhm * found.scatter) / period};
  for (const Burst* own : train)
    pulses.snr += own->snr / std::sqrt(findings.header(series).shape.duration() / period);

  Candidate candidate{.series = series, .peak_count = 0};
  if (settings.refine.candidates != 0) {
    const SeriesTrain wanted{series, pulses};
    candidate.refined = std::move(fold_fixed(findings, {&wanted, 1}, residual, settings).front());
  }
  if (auto& refined = candidate.refined) {
    // A fold this faint may have its best pulse elsewhere, and knows less than the arrivals do.
    refined->period = found.period;
    refined->dm = dm;
    refined->phase = pulses.phase;
    const SeriesHeader& header = findings.header(series);
    refined->reference = {
        pulses::arrival(pulses, std::floor(header.shape.duration() / period / 2), frame_of(header)),
        frequency_of_delay(dispersion_lag(header, 1))};
    refined->ducy.value = pulses.ducy;
    refined->single_pulses = static_cast<double>(train.size());
    refined->log10_false_alarm = found.log10_false_alarm;
  }
  Peak& peak =
      candidate.peak = {.period = period,
                        .snr = static_cast<float>(pulses.snr),
                        .width = std::max<Count>(1, std::llround(pulses.ducy * kListedBins)),
                        .bins = kListedBins};
  peak.first_bin = std::llround((1 + pulses.phase - pulses.ducy / 2) * kListedBins) % kListedBins;
  for (const SearchedRange& range : findings.ranges) {
    if (range.series == series && range.period_min <= period) peak.range = range.range;
  }
  return candidate;
}

/// Those that rest on its bursts at another period are its echoes. Returns one that has its period,
/// or is a source in whose turns they all lie.
std::optional<Count> review_rivals(const Train& train, double period, Findings& findings) {
  const auto held_by = [&](const PeriodicSource& source) {
    return std::ranges::count_if(train, [&](const Burst* own) { return source.has(*own); });
  };
  std::optional<Count> same;
  std::vector<Count> echoes;
  for (Count place = 0; place < std::ssize(findings.candidates); ++place) {
    const Candidate& own = findings.candidates[place];
    if (own.is_trace() || own.verdict.has(Flag::interference)) continue;
    const PeriodicSource source(findings, place);
    const Count held = held_by(source);
    const double turns = period / source.train().period;
    const bool divides = held == std::ssize(train) && std::abs(turns - std::round(turns)) < 0.01;
    if (!same && divides && (std::round(turns) == 1 || own.standing() < 2)) {
      same = place;
    } else if (held >= 2 && own.standing() < 2 && !source.is_pulsar()) {
      echoes.push_back(place);
    }
  }
  for (const Count place : echoes)
    findings.candidates[place].verdict = findings.candidates[place].verdict.with(Reason::explained);
  return same;
}

}  // namespace

void list_sporadic_sources(Findings& findings, const Residual& residual) {
  const std::vector<Train> trains = trains_in(findings);
  bool has_found = false;
  for (const Train& all : trains) {
    std::optional<ArrivalPeriod> found = period_of(all, findings.header(all.front()->series));
    if (!found) continue;
    found->log10_false_alarm += std::log10(static_cast<double>(trains.size()));
    if (found->log10_false_alarm > std::log10(kMostFalseAlarm)) continue;
    has_found = true;
    Train train;
    for (const Count place : found->places) train.push_back(all[place]);

    const std::optional<Count> same = review_rivals(train, found->period.value, findings);
    if (!same) {
      std::vector<Candidate> added{candidate_of(train, *found, findings, residual)};
      flag_known(added, findings, residual.observation().catalogue);
      findings.candidates.push_back(std::move(added.front()));
    }
    Candidate& own = same ? findings.candidates[*same] : findings.candidates.back();
    own.log10_arrival_false_alarm = found->log10_false_alarm;
    own.verdict = {};
    if (own.refined)
      own.refined->log10_false_alarm =
          std::min(own.refined->log10_false_alarm, found->log10_false_alarm);
  }
  if (has_found) put_in_order(findings.candidates);
}

}  // namespace pleat::bursts
