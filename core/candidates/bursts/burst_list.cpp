#include "candidates/bursts/burst_list.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/log.hpp"
#include "base/maths/likelihood.hpp"
#include "candidates/bursts/periodic_source.hpp"
#include "candidates/bursts/pursuit.hpp"
#include "candidates/bursts/sporadic_sources.hpp"
#include "candidates/order.hpp"
#include "pulses/echoes.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace bursts {
namespace {

constexpr Count kMostFits = 2 * kMostBursts;
constexpr Count kMostFitsAtRisk = 256;
constexpr double kSafeSweep = 8;  // widths

/// The hits, by the data that they are to be fitted in.
struct SortedHits {
  std::vector<BrightSource> pulsars;  // what stays out while the others are fitted
  std::vector<BurstHit> others;
  std::vector<BurstHit> of_subtracted;  // the brightest pulses of those pulsars
  std::vector<Track> unlisted;          // further pulses, or what a model may have left of them
};

bool is_pulse_of(const PeriodicSource& source, const BurstHit& hit, const Findings& findings) {
  return source.has({.time = {hit.time, NAN},
                     .dm = {findings.header(hit.series).dm.value_or(0), NAN},
                     .width = {hit.width, NAN}});
}

/// A subtracted source that is no pulsar is put back, as its pulses are bursts like any other.
void add_subtracted(const BrightSource& bright, std::span<const PeriodicSource> pulsars,
                    const Findings& findings, SortedHits& sorted) {
  const auto source = std::ranges::find_if(pulsars, [&](const PeriodicSource& own) {
    const double drift = (1 / own.train().period - 1 / bright.train.period) *
                         findings.header(own.candidate().series).shape.duration();
    return own.candidate().subtracted &&
           (std::abs(drift) < 1 ||
            std::ranges::count(bright.peaks, own.candidate().peak, &SeriesPeak::peak) > 0);
  });
  if (source != pulsars.end()) sorted.pulsars.push_back(bright);
  Count listed = 0;
  for (const BurstHit& hit : bright.pulses) {
    if (!findings.inputs.at(hit.series)) continue;
    if (source == pulsars.end()) {
      sorted.others.push_back(hit);
    } else if (source->is_on_pulse(hit.time, hit.width)) {
      if (listed++ < kMostPulses) sorted.of_subtracted.push_back(hit);
      sorted.unlisted.emplace_back(Track::of(hit, findings.header(hit.series))).snr *=
          pulses::kModelError;
    }
  }
}

/// The hits are best first.
void leave_out_faint_pulses(const PeriodicSource& pulsar, const Findings& findings,
                            SortedHits& sorted) {
  const Frame frame = frame_of(findings.header(pulsar.candidate().series));
  const PulseTrain& train = pulsar.train();
  std::set<Count> listed;  // turns
  std::set<Count> unlisted;
  for (const BurstHit& hit : findings.burst_hits) {
    if (!is_pulse_of(pulsar, hit, findings)) continue;
    const Count turn =
        std::llround(source_time(train.motion, hit.time, frame) / train.period - train.phase);
    if (std::ssize(listed) < kMostPulses) listed.insert(turn);
    if (!listed.contains(turn) && unlisted.insert(turn).second)
      sorted.unlisted.push_back(Track::of(hit, findings.header(hit.series)));
  }
}

SortedHits sort_hits(const Findings& findings, const Subtraction& subtraction) {
  std::vector<PeriodicSource> pulsars;
  for (const PeriodicSource& source : PeriodicSource::all_in(findings)) {
    if (source.is_pulsar()) pulsars.push_back(source);
  }
  SortedHits sorted{.others = findings.burst_hits};
  for (const BrightSource& bright : subtraction.sources)
    add_subtracted(bright, pulsars, findings, sorted);
  for (const PeriodicSource& pulsar : pulsars) {
    if (!pulsar.candidate().subtracted) leave_out_faint_pulses(pulsar, findings, sorted);
  }
  return sorted;
}

bool is_within(const Track& track, const Track& other) {
  return other.snr_in(track) > 0 && std::abs(track.dm - other.dm) * track.lags.max < other.width;
}

/// An event may have been fitted before the suppression, and what is left of it after. The brighter
/// fit stands.
void add_suppressed(std::span<const Burst> suppressed, Findings& findings) {
  const auto is_outshone = [&](const Burst& own, std::span<const Burst> others) {
    const SeriesHeader& header = findings.header(own.series);
    const Track track = Track::of(own, header);
    return std::ranges::any_of(others, [&](const Burst& other) {
      const Track brighter = Track::of(other, header);
      return other.snr >= own.snr &&
             (is_within(track, brighter) ||
              brighter.explains(track, findings.burst_search.value().snr_min));
    });
  };
  std::vector<Burst> kept;
  for (const Burst& own : suppressed) {
    if (findings.inputs.at(own.series) && !is_outshone(own, findings.bursts)) kept.push_back(own);
  }
  std::erase_if(findings.bursts, [&](const Burst& own) { return is_outshone(own, kept); });
  std::ranges::move(kept, std::back_inserter(findings.bursts));
}

/// Those of the subtracted pulsars, in place of what their models left of them, or of an earlier
/// fit.
void add_pulses(std::vector<Burst> listed, Findings& findings) {
  for (const Burst& pulse : listed) {
    Track left = Track::of(pulse, findings.header(pulse.series));
    left.snr *= pulses::kModelError;
    std::erase_if(findings.bursts, [&](const Burst& own) {
      const Track track = Track::of(own, findings.header(own.series));
      return left.snr_in(track) > own.snr || (is_within(track, left) && is_within(left, track));
    });
  }
  std::ranges::move(listed, std::back_inserter(findings.bursts));
}

/// By its own fit. Any of so many `impulses` might have seemed to sweep.
Verdict verdict_of(const Burst& burst, Count impulses, const Findings& findings,
                   const SiftSettings& asked) {
  const SeriesHeader& series = findings.header(burst.series);
  // With no DM of its own, it has that of the series where it is brightest.
  const bool is_undispersed =
      std::isnan(burst.dm.error)
          ? series.dm && *series.dm * widest_sweep(series) < burst.width.value
          : !is_shown(burst.sweep_gain, static_cast<double>(impulses + 1));
  const bool is_chance = burst.snr < findings.burst_search.value().shown_snr(burst.band_trials);
  // Noise has no spectrum to judge by.
  const bool is_narrowband = burst.is_narrowband && !is_chance;
  Verdict verdict;
  if (asked.interference && (is_narrowband || is_undispersed))
    verdict = verdict.with(is_narrowband ? Reason::narrowband : Reason::undispersed);
  if (asked.noise && is_chance) verdict = verdict.with(Reason::chance);
  return verdict;
}

void judge_bursts(Findings& findings, const SiftSettings& asked) {
  const Count impulses = std::ranges::count_if(findings.bursts, [&](const Burst& own) {
    return !is_shown(own.sweep_gain) && own.snr > findings.burst_search.value().shown_snr();
  });
  for (Burst& own : findings.bursts) own.verdict = verdict_of(own, impulses, findings, asked);
}

/// A very bright burst has a shape that no model holds, which may pass for further pulses.
void flag_lone_bursts(Findings& findings) {
  bool has_flagged = false;
  for (const PeriodicSource& source : PeriodicSource::all_in(findings)) {
    if (std::ranges::none_of(findings.bursts,
                             [&](const Burst& own) { return source.rests_on(own); }))
      continue;
    Verdict& verdict = findings.candidates[source.place()].verdict;
    verdict = verdict.with(Reason::few_pulses);
    has_flagged = true;
  }
  if (has_flagged) put_in_order(findings.candidates);
}

/// A burst that comes when and where a source's should is no chance, and is dispersed if that is.
void give_to_sources(Findings& findings) {
  const std::vector<PeriodicSource> sources = PeriodicSource::all_in(findings);
  std::vector<std::vector<Burst*>> owned(sources.size());
  for (Burst& burst : findings.bursts) {
    const auto source =
        std::ranges::find_if(sources, [&](const auto& own) { return own.has(burst); });
    if (source != sources.end() && !burst.verdict.has(Flag::interference) &&
        is_shown(gain_of(burst.snr), source->places_for(burst)))
      owned[source - sources.begin()].push_back(&burst);
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const PeriodicSource& source = sources[i];
    for (Burst* burst : owned[i]) {
      // One or two that are unlike a pulsar's others may be there by chance, so stand on their own.
      const bool is_odd = source.is_pulsar() && owned[i].size() <= 2 && !source.is_ordinary(*burst);
      if (!is_odd || !burst->is_flagged()) burst->candidate = source.place() + 1;
      if (is_odd) continue;
      burst->verdict = source.is_pulsar() ? Verdict().with(Reason::of_pulsar) : Verdict();
      if (source.candidate().verdict.has(Flag::undispersed))
        burst->verdict = burst->verdict.with(Reason::undispersed);
    }
  }
}

void keep_best(std::vector<Burst>& all) {
  std::ranges::stable_sort(all, {},
                           [](const Burst& own) { return std::pair(own.is_flagged(), -own.snr); });
  std::map<Count, Count> listed;  // by pulsar
  std::erase_if(all, [&](const Burst& own) {
    return own.verdict.has(Flag::pulsar) && ++listed[own.candidate] > kMostPulses;
  });
  if (std::ssize(all) <= kMostBursts) return;
  log::warning("there are over {} bursts, so only the brightest are listed", kMostBursts);
  all.resize(kMostBursts);
}

}  // namespace
}  // namespace bursts

std::vector<Burst> bursts_at_risk(std::vector<BurstHit> hits, const Residual& residual) {
  const Observation& observation = residual.observation();
  std::erase_if(hits, [&](const BurstHit& hit) {
    const auto track = bursts::Track::of(hit, observation.inputs[hit.series].value());
    return track.dm * track.lags.max > bursts::kSafeSweep * track.width;
  });
  const ScopedSpan span(residual.machine().timeline, "fit bursts");
  return bursts::pursue(std::move(hits), {}, residual, bursts::kMostFitsAtRisk);
}

void list_bursts(Findings& findings, const Residual& residual) {
  findings.burst_search = residual.observation().bursts;
  if (!findings.burst_search) return;
  const ScopedSpan span(residual.machine().timeline, "fit bursts");
  const Subtraction& subtraction = residual.subtraction();
  bursts::SortedHits hits = bursts::sort_hits(findings, subtraction);
  findings.burst_hits = {};

  const auto without = [&](std::vector<BrightSource> sources) {
    if (sources.size() == subtraction.sources.size()) return residual;
    Subtraction own = subtraction.without_sources();
    own.sources = std::move(sources);
    return residual.without(std::move(own));
  };
  const Residual with_bursts = without(std::move(hits.pulsars));
  const Settings& settings = residual.observation().settings;
  findings.bursts =
      bursts::pursue(std::move(hits.others), hits.unlisted, with_bursts, bursts::kMostFits);
  bursts::add_suppressed(subtraction.bursts, findings);
  bursts::judge_bursts(findings, settings.sift);
  if (settings.sift.transients) bursts::flag_lone_bursts(findings);
  bursts::list_sporadic_sources(findings, with_bursts);

  if (!hits.of_subtracted.empty()) {
    bursts::add_pulses(
        bursts::pursue(std::move(hits.of_subtracted), {}, without({}), bursts::kMostFits),
        findings);
    bursts::judge_bursts(findings, settings.sift);
  }
  bursts::give_to_sources(findings);
  bursts::keep_best(findings.bursts);
}

}  // namespace pleat
