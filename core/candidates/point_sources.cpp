#include "candidates/point_sources.hpp"

#include <map>

#include "base/log.hpp"
#include "base/maths/likelihood.hpp"
#include "base/parallel.hpp"
#include "base/time_units.hpp"
#include "candidates/judge.hpp"
#include "candidates/order.hpp"
#include "candidates/refine/point_toas.hpp"
#include "candidates/sift/known.hpp"

namespace pleat {
namespace {

using points::Source;
using points::Template;

constexpr Count kPeakBins = 1024;
constexpr double kFewestTurns = 4;
constexpr Count kNamedBins = 256;
constexpr double kNamedReach = 2;  // turns of drift, each way
constexpr Count kNamedNominees = 4;

std::shared_ptr<const Points> on_clock(std::shared_ptr<const Points> recorded,
                                       const std::function<double(double)>& clock) {
  if (!clock) return recorded;
  auto moved = std::make_shared<Points>(*recorded);
  for (double& time : moved->times) time = clock(time);
  for (LiveTime& own : moved->exposures) own = {clock(own.from), clock(own.to), own.rate};
  return moved;
}

/// What a template misses of a source is left at multiples of its frequency, or of a simple
/// fraction of it.
std::optional<Harmonic> ratio_to(const Template& model, const Template& parent, double filled) {
  constexpr double kHighest = 64;
  for (const Count under : {1, 2, 3}) {
    const double unit = parent.frequency / static_cast<double>(under);
    const double over = std::round(model.frequency / unit);
    const double drift = std::abs(model.frequency - over * unit) * filled;  // turns
    if (over >= 1 && over <= kHighest && drift < model.width() * (under == 1 ? 2 : 0.5))
      return Harmonic{0, std::llround(over), under};
  }
  return std::nullopt;
}

}  // namespace

PointSeries::PointSeries(const Observation& observation, Count series)
    : observation_(observation),
      series_(series),
      header_(observation.inputs[series].value()),
      points_(on_clock(observation.points(series, header_), header_.clock)),
      data_((points_->are_events() ? points::event_likelihood : points::photometric_likelihood)(
          {points_, header_.shape.duration()})) {
  // Dips in the light are peaks in magnitudes, so --invert cannot say which is meant.
  if (header_.inverted && !points_->are_magnitudes) {
    hunt_.freedom.sign = points::Sign::down;
  } else if (points_->are_events()) {
    hunt_.freedom.sign = points::Sign::up;
  }
  for (const RangeGroup& group : observation.groups) {
    if (group.series.front() != series) continue;
    ranges_ = group.ranges;
    hunt_.motions = static_cast<double>(group.motions.size());
  }
  for (const Range& range : ranges_) hunt_.periods.push_back(range.period);
}

Peak PointSeries::peak_of(const Template& model, double snr) const {
  const double period = 1 / model.frequency;
  const points::Boxcar pulse = refine::main_pulse(model, data_->window(), *points_, header_).place;
  const Count width = std::max<Count>(std::llround(pulse.width * kPeakBins), 1);
  const Count first = std::llround(pulse.middle * kPeakBins - static_cast<double>(width) / 2);
  const auto nearest = std::ranges::min_element(ranges_, {}, [&](const Range& own) {
    return std::max(own.period.min - period, period - own.period.max);
  });
  return {.range = nearest != ranges_.end() ? nearest->number : 0,
          .period = period,
          .snr = static_cast<float>(snr),
          .width = width,
          .bins = kPeakBins,
          .first_bin = (first + kPeakBins) % kPeakBins};
}

std::vector<SeriesPeak> PointSeries::peaks_of(std::span<const Source> sources) const {
  std::vector<SeriesPeak> peaks;
  for (const Source& source : sources) {
    const auto add = [&](const Template& model) {
      peaks.push_back({series_, peak_of(model, source.snr(model))});
      peaks.back().peak.trial = &source - sources.data();
    };
    add(source.model);
    std::ranges::for_each(source.rivals, add);
  }
  return peaks;
}

Candidate PointSeries::candidate_of(const Source& source, const points::Freedom& freedom) const {
  Refinement refined =
      refine::fold_points(source, freedom, *points_, header_, observation_.settings.refine.subints);
  refined.reference.time =
      refine::recorded_time(refined, header_, refined.phase, header_.shape.duration() / 2);
  if (observation_.settings.refine.archives)
    refined.archive = std::make_shared<Archive>(refine::archive_of(refined, header_));
  return {.series = series_,
          .peak = peak_of(source.model, refined.snr),
          .motion = source.model.motion,
          .refined = std::move(refined)};
}

std::vector<Candidate> PointSeries::candidates(std::span<const SeriesPeak> peaks) const {
  const Settings& settings = observation_.settings;
  points::Hunt hunt = hunt_;
  hunt.freedom.jerk = settings.jerk.has_value();
  hunt.freedom.accel = settings.accel || settings.jerk;
  const auto nominate = [&](const points::Likelihood& /*data*/, Count round) {
    std::vector<points::Nominee> nominees;
    for (const auto& [series, peak, motion] : peaks) {
      if (peak.trial == round || (peak.trial < round && hunt.motions > 1))
        nominees.push_back(
            {1 / peak.period, motion, std::max<Count>(32, 4 * peak.bins / peak.width)});
    }
    return nominees;
  };
  std::vector<Source> sources = points::pursue(data_, hunt, nominate);
  points::refit_together(sources, data_, hunt.freedom);

  const points::Window& window = data_->window();
  std::vector<Candidate> all;
  std::map<Count, const Source*> listed;  // by rank
  for (const Source& source : sources) {
    // One that shows by a harmonic in the range is listed at its true period.
    const auto shows_it = [&](const Template& rival) {
      return hunt.wants(rival, window) && ratio_to(rival, source.model, window.duration()) &&
             source.model.frequency * window.duration() > kFewestTurns;
    };
    if (!hunt.wants(source.model, window) && std::ranges::none_of(source.rivals, shows_it)) {
      if (source.is_found()) {
        log::info("{}: subtracted what varies over {}, outside the searched periods", header_.path,
                  readable_time(1 / source.model.frequency, 3));
      }
      continue;
    }
    Candidate& own = all.emplace_back(candidate_of(source, hunt.freedom));
    if (own.peak.snr < settings.threshold.snr_min) {
      all.pop_back();
      continue;
    }
    for (const auto& [rank, parent] : listed) {
      if (own.harmonic || !settings.sift.harmonics) break;
      own.harmonic = ratio_to(source.model, parent->model, window.filled());
      // That frequency is known beforehand, so a rival there has no trials to pay for.
      for (const Template& rival : source.rivals) {
        const double lead = source.model.net_gain() - rival.net_gain();
        if (!is_shown(lead, rival.frequency * window.duration()) && !own.harmonic &&
            ratio_to(rival, parent->model, window.filled()))
          own.refined.value().vanishes = true;
      }
      if (own.harmonic) own.harmonic->parent = rank;
    }
    if (own.harmonic || own.refined.value().vanishes) continue;
    const bool is_doubted = !source.is_found() || own.refined.value().rests_on_lone_pulses;
    listed.emplace(std::ssize(all), &source);
    for (const Template& rival : source.rivals) {
      const Peak peak = peak_of(rival, source.snr(rival));
      if (is_doubted || !hunt.wants(rival, window) || peak.snr < settings.threshold.snr_min)
        continue;
      std::optional<Harmonic> ratio = ratio_to(rival, source.model, window.duration());
      if (ratio) ratio->parent = listed.rbegin()->first;
      all.push_back({.series = series_,
                     .peak = peak,
                     .motion = rival.motion,
                     .harmonic = ratio,
                     .verdict = ratio ? Verdict() : Verdict().with(Reason::alias)});
    }
  }
  return all;
}

Candidate PointSeries::fold(const NamedFold& values) const {
  const auto& [period, motion, is_fixed, toas] = values;
  const points::Freedom freedom{hunt_.freedom.sign, !is_fixed,
                                !is_fixed && (motion.accel != 0 || motion.jerk != 0),
                                !is_fixed && motion.jerk != 0};
  const points::Nominee named{1 / period, motion, kNamedBins};
  std::vector<points::Nominee> nominees{named};
  if (!is_fixed) {
    const double duration = header_.shape.duration();
    const double reach = std::min(kNamedReach / duration, named.frequency / 4);
    const Range near{{1 / (named.frequency + reach), 1 / (named.frequency - reach)},
                     {kNamedBins, kNamedBins}};
    for (const points::StoredTerms& form : data_->terms(motion)) {
      for (const points::Nominee& own :
           points::scan(form.terms(), std::array{make_point_trials(near, duration)},
                        {freedom.sign, data_->are_events()}, kNamedNominees))
        nominees.push_back({own.frequency, motion, kNamedBins});
    }
  }
  const Source source =
      points::fit_source(data_, freedom, nominees, is_fixed ? 1 : 2 * kNamedReach);
  Candidate own = candidate_of(source, freedom);
  own.motion = motion;
  if (toas.count > 0) refine::add_toas(source, *points_, header_, toas, own.refined.value());
  if (is_fixed) return own;
  const points::Fitter fixed(source.data, {freedom.sign, false});
  const Template there = fixed.full(fixed.rough(named));
  own.peak = peak_of(there, source.snr(there));
  return own;
}

void add_point_candidates(Findings& findings, std::span<const SeriesPeak> peaks,
                          const Observation& observation, const Machine& machine) {
  if (peaks.empty()) return;
  const ScopedSpan span(machine.timeline, "refine");
  std::map<Count, std::vector<SeriesPeak>> by_series;
  for (const SeriesPeak& own : peaks) by_series[own.series].push_back(own);
  const std::vector<std::pair<Count, std::vector<SeriesPeak>>> jobs(by_series.begin(),
                                                                    by_series.end());
  std::vector<std::vector<Candidate>> found(jobs.size());
  parallel_for(std::ssize(jobs), machine.threads, [&](Count i, int) {
    found[i] = PointSeries(observation, jobs[i].first).candidates(jobs[i].second);
  });

  const Settings& settings = observation.settings;
  const Judge judge(findings, settings);
  for (std::vector<Candidate>& candidates : found) {
    flag_known(candidates, findings, observation.catalogue);
    for (const Count before = std::ssize(findings.candidates); Candidate & own : candidates) {
      if (own.refined) own.verdict = judge(own);
      if (own.harmonic) own.harmonic->parent += before;
      findings.candidates.push_back(std::move(own));
    }
  }
  put_in_order(findings.candidates);
  Count room = settings.refine.candidates.value_or(std::ssize(findings.candidates));
  for (Candidate& own : findings.candidates) {
    if (own.refined && --room < 0 && findings.header(own.series).is_points()) own.refined.reset();
  }
  findings.peaks.insert(findings.peaks.end(), peaks.begin(), peaks.end());
  std::ranges::stable_sort(findings.peaks, {}, &SeriesPeak::series);
}

}  // namespace pleat
