#include "candidates/refine/refinement.hpp"

#include <map>
#include <numeric>

#include "base/errors.hpp"
#include "base/maths/likelihood.hpp"
#include "base/parallel.hpp"
#include "candidates/judge.hpp"
#include "candidates/order.hpp"
#include "candidates/refine/companion.hpp"
#include "candidates/refine/false_alarm.hpp"
#include "candidates/refine/kept_fold.hpp"
#include "candidates/refine/review.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

using refine::FoldJob;

/// What a named period is first folded for: it sets the bins, and the first template.
constexpr double kNamedDucy = 1.0 / 256;
constexpr float kLeastRescored = 20;   // S/N
constexpr float kDisagreement = 1.3F;  // factor in S/N
constexpr int kThreadsToSpare = 3;
constexpr int kMostPeriodChanges = 3;
constexpr double kFocusGain = 1.03;  // in S/N, for which it is folded once more

/// Unless the settings give a number: the least, and the flagged ones beyond the unflagged.
constexpr Count kUsuallyRefined = 32;
constexpr Count kFlaggedRefined = 16;

/// Unflagged candidates come first. Then come those whose flag a fold may clear, and harmonics.
/// Returns their places.
std::vector<Count> choose(const std::vector<Candidate>& candidates, const Settings& settings) {
  std::vector<Count> chosen(candidates.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  const auto flagged = std::ranges::stable_partition(chosen, [&](Count i) {
    const Candidate& own = candidates[i];
    return (own.standing() < 2 && own.known.empty()) || own.subtracted;
  });
  std::ranges::stable_partition(flagged, [&](Count i) { return !candidates[i].harmonic; });
  const Count most = std::max(flagged.begin() - chosen.begin() + kFlaggedRefined, kUsuallyRefined);
  chosen.resize(std::min(std::ssize(chosen), settings.refine.candidates.value_or(most)));
  return chosen;
}

/// With the candidate's own model put back.
Residual with_own_model(const Candidate& candidate, const Residual& residual) {
  Subtraction others = residual.subtraction();
  std::erase_if(others.sources, [&](const BrightSource& source) {
    return std::ranges::count(source.peaks, candidate.peak, &SeriesPeak::peak) > 0;
  });
  return residual.without(std::move(others));
}

Freedom freedom_of(const Findings& findings, const Settings& settings) {
  if (settings.orbit) return Freedom::orbit;
  if (settings.jerk) return Freedom::jerk;
  const auto accelerates = [](const SearchedRange& range) {
    return range.accels > 1 || range.accel_min != 0;
  };
  return std::ranges::any_of(findings.ranges, accelerates) ? Freedom::accel : Freedom::none;
}

/// The search measures the noise with the source in it, and the fold does not. Where that matters
/// to a bright source, the fold's boxcar gives its S/N.
void rescore(Candidate& candidate, float folded) {
  const auto [least, most] = std::minmax(candidate.peak.snr, folded);
  if (folded < kLeastRescored || most < kDisagreement * least) return;
  for (auto& [dm, snr] : candidate.snr_by_dm) snr *= folded / candidate.peak.snr;
  candidate.peak.snr = folded;
}

/// Refines candidates in batches whose traces fit in memory.
class Refiner {
 public:
  Refiner(Findings& findings, const Settings& settings, int threads, bool shown)
      : findings_(findings),
        settings_(settings),
        threads_(threads),
        spaces_(refine::searched_spaces(findings, settings)),
        options_{.freedom = freedom_of(findings, settings), .is_rich = shown, .is_shown = shown},
        echoes_(settings, threads),
        judge_(findings, settings) {}

  /// Lists the companions that the folds so far have shown, as repeats, and tests them.
  void run_companions(const Residual& residual) {
    std::vector<Count> places;
    for (Candidate& own : std::exchange(companions_, {})) {
      places.push_back(std::ssize(findings_.candidates));
      findings_.candidates.push_back(std::move(own));
    }
    run(places, residual, true);
  }

  /// Last, as the tests of echoes go by what the search saw.
  void rescore_sources() {
    for (const auto& [place, boxcar] : boxcars_) rescore(findings_.candidates[place], boxcar);
  }

  /// Once the verdicts are in.
  void measure_sources() {
    std::vector<std::pair<Count, std::shared_ptr<const refine::KeptFold>>> sources;
    for (auto& own : kept_) {
      if (own.second && findings_.candidates[own.first].standing() < 2) sources.emplace_back(own);
    }
    parallel_jobs(std::ssize(sources), threads_, [&](Count i) {
      const auto& [place, fold] = sources[i];
      fold->measure(findings_.candidates[place].refined.value(), settings_.refine.sefd);
    });
  }

  /// `places` rise. With `is_last`, no more will follow but for companions.
  void run(std::span<const Count> places, const Residual& residual, bool is_last) {
    const refine::FoldFitter fitter(findings_, residual, settings_);
    const Count room = residual.fold_room().bytes;
    while (!places.empty()) {
      std::vector<FoldJob> jobs;
      for (Count bytes = 0; jobs.size() < places.size();) {
        const Candidate& own = findings_.candidates[places[jobs.size()]];
        FoldJob job = plan(fitter, own, guess_for(own));
        job.options.is_rich &= !own.harmonic || own.is_repeat();
        if (job.plan.keeps_trace) bytes += FoldPlan::trace_bytes(job.plan.starts.back());
        if (bytes > room && !jobs.empty()) break;
        jobs.push_back(std::move(job));
      }
      fitter.run(jobs);
      const std::span batch = places.first(jobs.size());
      places = places.subspan(jobs.size());
      if (!settings_.sift.folds) {
        for (std::size_t i = 0; i < jobs.size(); ++i) keep_fit(jobs[i], batch[i]);
      } else {
        review(batch, jobs, fitter, is_last && places.empty());
      }
    }
  }

 private:
  [[nodiscard]] Guess guess_for(const Candidate& candidate) const {
    return {.period = candidate.peak.period,
            .dm = findings_.header(candidate.series).dm.value_or(0),
            .motion = candidate.motion,
            .phase = candidate.peak.phase(),
            .ducy = candidate.peak.duty_cycle(),
            .snr = candidate.peak.snr};
  }

  /// With the weights that the search saw it under.
  [[nodiscard]] FoldJob plan(const refine::FoldFitter& fitter, const Candidate& candidate,
                             const Guess& guess) const {
    FoldJob job = fitter.plan(candidate.series, guess, options_);
    if (const SearchedRange* range = findings_.range(candidate.series, candidate.peak.range))
      job.plan.spectral_index = range->spectral_index;
    job.plan.keeps_trace = settings_.sift.folds;
    return job;
  }

  /// A transmitter does only if its fold is shown.
  [[nodiscard]] bool needs_period(const Refinement& refined) const {
    return settings_.sift.harmonics &&
           (options_.is_shown || refined.is_dispersed || !refined.is_narrowband);
  }

  /// A subtracted source hides none.
  [[nodiscard]] std::optional<Peak> companion_of(const Candidate& own,
                                                 const Refinement& refined) const {
    const double least =
        std::max(settings_.threshold.least_snr(), least_shown(std::pow(refined.profile.size(), 3)));
    if (!options_.is_shown || own.subtracted || !(refined.snr > least)) return std::nullopt;
    std::optional<Peak> peak =
        refine::find_companion(refined, findings_.header(own.series).shape.duration(), least);
    if (peak) peak->range = own.peak.range;
    return peak;
  }

  void keep_fit(FoldJob& job, Count place) {
    if (!job.fit) return;
    kept_[place] = job.fit->kept;
    Candidate& candidate = findings_.candidates[place];
    Refinement& refined = candidate.refined.emplace(std::move(job.fit->refinement));
    refined.log10_false_alarm = refine::log10_false_alarm(job.fit->sigma, spaces_);
    if (refined.dms.empty() && candidate.snr_by_dm.size() > 1) {
      for (const auto& [dm, snr] : candidate.snr_by_dm) {
        refined.dms.push_back(dm);
        refined.dm_snrs.push_back(snr);
      }
    }
  }

  /// Before the tests of its echoes and its period, which seldom change that.
  [[nodiscard]] bool seems_noise(Candidate candidate, const FoldJob& job) const {
    const refine::PulseFit& fit = job.fit.value();
    candidate.refined.emplace(fit.refinement).log10_false_alarm =
        refine::log10_false_alarm(fit.sigma, spaces_);
    return judge_(candidate).has(Flag::noise);
  }

  void review(std::span<const Count> places, std::span<FoldJob> jobs,
              const refine::FoldFitter& fitter, bool is_last) {
    std::vector<std::optional<refine::PulseView>> views(jobs.size());
    std::vector<std::optional<Peak>> companions(jobs.size());
    parallel_jobs(std::ssize(jobs), threads_, [&](Count i) {
      if (!jobs[i].fit) return;
      refine::PulseView& view = views[i].emplace(jobs[i], findings_);
      const Candidate& own = findings_.candidates[places[i]];
      if (own.harmonic) return;
      // Whether a model is needed is known only in turn, which would leave the other threads idle.
      const bool makes_model = threads_ >= kThreadsToSpare && settings_.sift.harmonics &&
                               (!is_last || i + 1 < std::ssize(jobs)) && !seems_noise(own, jobs[i]);
      in_parts(makes_model ? 2 : 1, [&](Count part) {
        if (part == 1) return view.traced.make_model();
        if (needs_period(jobs[i].fit->refinement) && !view.other_period())
          companions[i] = companion_of(own, jobs[i].fit->refinement);
      });
    });
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      std::optional<refine::PulseView>& view = views[i];
      Candidate& candidate = findings_.candidates[places[i]];
      if (!view) candidate.verdict = judge_.without_fit(candidate);
      if (!view || settled_.contains(places[i])) continue;
      keep_fit(jobs[i], places[i]);
      echoes_.test(findings_.candidates, places[i], *view);
      // The catalogue has already said which period a known pulsar has.
      if (!candidate.harmonic && !candidate.refined.value().vanishes &&
          needs_period(candidate.refined.value()) && candidate.known.empty())
        correct_period(places[i], jobs[i], *view, fitter);
      candidate.verdict = judge_(candidate);
      if (candidate.standing() < 2) boxcars_.emplace(places[i], jobs[i].fit.value().boxcar_snr);
      if (companions[i] && candidate.standing() < 2) {
        companions_.push_back({.series = candidate.series,
                               .peak = *companions[i],
                               .motion = candidate.refined.value().motion(),
                               .harmonic = Harmonic{places[i] + 1}});
      }
      if (!is_last || i + 1 < jobs.size() || !companions_.empty())
        echoes_.accept(candidate, places[i] + 1, std::move(*view));
      view.reset();
    }
  }

  void correct_period(Count place, FoldJob& job, refine::PulseView& view,
                      const refine::FoldFitter& fitter) {
    Candidate& candidate = findings_.candidates[place];
    for (int round = 0; round < kMostPeriodChanges && view.other_period(); ++round) {
      auto [ratio, train] = view.other_period().value();
      const Refinement& refined = candidate.refined.value();
      // Two pulses are still lone at a longer period, which matters only if it is shown.
      if (!options_.is_shown && refined.single_pulses <= 2 && refined.rests_on_lone_pulses &&
          ratio.numerator == 1)
        return;
      // The view's train is that of the trace, at the DM that was folded at.
      const double moved = std::remainder(refined.phase - view.traced.train.phase, 1);
      train.phase += moved * refined.period.value / train.period;
      train.phase -= std::floor(train.phase);
      train.dm = refined.dm.value;
      FoldJob other = plan(fitter, candidate, train);
      fitter.run({&other, 1});
      if (!other.fit || other.fit->refinement.snr < kSinglePulseSnr) return;
      refine::PulseView next(other, findings_);
      // Two sources may keep step by chance, and the fold of one then has the other's pulses.
      if (view.survives(next)) return;
      if (refine::join_earlier(findings_, place, ratio, other.fit->refinement)) return;
      // The fold knows the noise better than the turns do. At the true period, a steady source
      // has at least the S/N that a boxcar gave it before.
      if (!view.traced.varies && other.fit->refinement.snr < job.fit.value().unrefined.snr) return;
      for (const Count repeat :
           refine::change_period(findings_, place, ratio, other.fit->unrefined))
        settled_.insert(repeat);
      job = std::move(other);
      view = std::move(next);
      keep_fit(job, place);
      echoes_.test(findings_.candidates, place, view);
      if (candidate.harmonic || candidate.refined.value().vanishes) return;
    }
  }

  Findings& findings_;
  const Settings& settings_;
  int threads_;
  std::vector<refine::SearchedSpace> spaces_;
  refine::FitOptions options_;
  refine::EchoSifter echoes_;
  Judge judge_;
  std::map<Count, float> boxcars_;  // by the place of a source: the best S/N in its fold
  std::map<Count, std::shared_ptr<const refine::KeptFold>> kept_;  // by place
  std::vector<Candidate> companions_;
  std::set<Count> settled_;  // places of repeats, which need no test
};

/// What a job's first scans cover.
refine::SearchedSpace scanned_space(const FoldJob& job, bool free_dm) {
  const double period = job.plan.guess.period;
  const double duration = job.plan.shape.duration();
  const double change = job.options.reach / duration;  // Hz
  const double delay = 2 * job.options.reach * period;
  refine::SearchedSpace space{.period = {1 / (1 / period + change), 1 / (1 / period - change)},
                              .duration = duration,
                              .tsamp = job.plan.shape.tsamp,
                              .bins = std::llround(1 / job.plan.guess.ducy)};
  if (job.options.is_fixed) {
    space.period = {period, period};
    space.bins = 2 * job.plan.harmonics;
    space.is_one_period = true;
    return space;
  }
  if (free_dm) space.sweep = delay;
  if (job.options.freedom != Freedom::none) space.accel = accel_for_offset(delay, duration);
  if (job.options.freedom == Freedom::jerk) space.bends = {delay / 4};
  return space;
}

}  // namespace

void refine_candidates(Findings& findings, const Residual& residual, const Settings& settings,
                       bool shown) {
  if (findings.candidates.empty() || settings.refine.candidates == 0) return;
  std::vector<Count> chosen = choose(findings.candidates, settings);
  const ScopedSpan span(residual.machine().timeline, "refine");
  std::ranges::sort(chosen);
  const auto others = std::ranges::stable_partition(
      chosen, [&](Count i) { return findings.candidates[i].subtracted; });
  Refiner refiner(findings, settings, residual.machine().threads, shown);
  for (auto own = chosen.begin(); own != others.begin(); ++own) {
    const Residual with_own = with_own_model(findings.candidates[*own], residual);
    refiner.run({own, 1}, with_own, own + 1 == chosen.end());
    // Its peak, which names its model, may not outlast refinement.
    if (Candidate* source = &findings.candidates[*own];
        shown && settings.refine.archives && source->refined)
      refine::FoldFitter(findings, with_own, settings).archive({&source, 1});
  }
  refiner.run(others, residual, true);
  refiner.run_companions(residual);
  if (shown) refiner.rescore_sources();
  refiner.measure_sources();
  if (settings.sift.folds) put_in_order(findings.candidates);
}

void add_archives(Findings& findings, const Residual& residual, const Settings& settings) {
  if (!settings.refine.archives) return;
  const ScopedSpan span(residual.machine().timeline, "refine");
  std::vector<Candidate*> others;
  for (Candidate& own : findings.candidates) {
    if (own.refined && !own.refined->archive && !own.is_flagged()) others.push_back(&own);
  }
  refine::FoldFitter(findings, residual, settings).archive(others);
}

PulseTrain focus_on(PulseTrain train, Count series, const Findings& findings,
                    const Residual& residual, const Settings& settings, bool was_focused) {
  const refine::FoldFitter fitter(findings, residual, settings);
  const Freedom freedom = freedom_of(findings, settings);
  for (int round = 0; round < refine::kMostFocusings; ++round) {
    FoldJob job = fitter.plan(series, train, {.freedom = freedom});
    fitter.run({&job, 1});
    if (!job.fit) break;
    const double before = std::exchange(train, refine::guess_from(job.fit->refinement)).snr;
    if (was_focused || train.snr < kFocusGain * before) break;
  }
  return train;
}

void check_named_values(const SeriesHeader& header, const NamedFold& named) {
  const double period = named.period;
  const Motion& motion = named.motion;
  const double duration = header.shape.duration();
  if (header.is_points() && !(period <= duration && duration / period <= kMostPointTurns)) {
    throw InputError(
        "{}: cannot fold at {:g} s: the data must span from 1 to {:g} turns, and span {:g} s",
        header.path, period, kMostPointTurns, duration);
  }
  if (!header.is_points() && !(period >= 2 * header.shape.tsamp && period <= duration / 2)) {
    throw InputError(
        "{}: cannot fold at {:g} s: the period must be from {:g} s (two samples) to {:g} s "
        "(half the data)",
        header.path, period, 2 * header.shape.tsamp, duration / 2);
  }
  if (!(std::abs(frequency_drift(motion, duration)) < 0.1)) {
    throw InputError(
        "{}: an acceleration of {:g} m/s^2 changes the period by over a tenth in {:g} s",
        header.path, motion.accel, duration);
  }
  if (!(greatest_rate(motion, duration) < 0.05)) {
    throw InputError("{}: a jerk of {:g} m/s^3 changes the period by over a twentieth in {:g} s",
                     header.path, motion.jerk, duration);
  }
}

Candidate fold_candidate(const Findings& findings, const NamedFold& named, const Residual& residual,
                         const Settings& settings) {
  const double period = named.period;
  const Motion& motion = named.motion;
  const ScopedSpan span(residual.machine().timeline, "refine");
  const SeriesHeader& header = findings.header(0);
  check_named_values(header, named);
  const refine::FoldFitter fitter(findings, residual, settings);
  const auto run = [&](const Guess& guess, bool blind) {
    FoldJob job = fitter.plan(0, guess,
                              {.freedom = motion.jerk != 0    ? Freedom::jerk
                                          : motion.accel != 0 ? Freedom::accel
                                                              : Freedom::none,
                               .is_fixed = named.is_fixed,
                               .width_unknown = blind,
                               .is_rich = !blind,
                               .is_shown = true});
    fitter.run({&job, 1});
    return job;
  };

  const double dm = header.dm.value_or(0);
  const FoldJob first =
      run({.period = period, .dm = dm, .motion = motion, .ducy = kNamedDucy}, true);
  if (!first.can_fold()) {
    throw InputError("{}: at DM {:g}, the data hold fewer than two turns of {:g} s", header.path,
                     dm, period);
  }
  if (!first.fit) {
    throw InputError(
        "{}: nothing is left to fold at {:g} s: the data are constant, missing or "
        "filtered out",
        header.path, period);
  }
  // The pulse's phase and width shape a fold, and are only now known.
  const FoldJob second = run(refine::guess_from(first.fit->refinement), false);
  refine::PulseFit best = second.fit.value_or(*first.fit);
  const refine::SearchedSpace space = scanned_space(first, residual.observation().is_filterbank());
  best.refinement.log10_false_alarm = refine::log10_false_alarm(best.sigma, {&space, 1});
  ToaRequest toas = named.toas;
  parallel_jobs(1, residual.machine().threads, [&](Count) {
    std::vector<double> standard = best.kept->measure(best.refinement, settings.refine.sefd);
    if (toas.standard.empty()) toas.standard = std::move(standard);
  });
  if (toas.count > 0) {
    best.refinement.toas = fitter.time(0, refine::guess_from(best.refinement), toas);
    best.refinement.standard = std::move(toas.standard);
  }
  return {.peak = first.fit->unrefined, .motion = motion, .refined = std::move(best.refinement)};
}

std::vector<std::optional<Refinement>> fold_fixed(const Findings& findings,
                                                  std::span<const SeriesTrain> trains,
                                                  const Residual& residual,
                                                  const Settings& settings) {
  const ScopedSpan span(residual.machine().timeline, "refine");
  const refine::FoldFitter fitter(findings, residual, settings);
  std::vector<FoldJob> jobs;
  jobs.reserve(trains.size());
  for (const auto& [series, train] : trains)
    jobs.push_back(fitter.plan(series, train, {.is_fixed = true}));
  fitter.run(jobs);
  std::vector<std::optional<Refinement>> folds(jobs.size());
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    if (!jobs[i].fit) continue;
    const refine::SearchedSpace space = scanned_space(jobs[i], false);
    folds[i] = std::move(jobs[i].fit->refinement);
    folds[i]->log10_false_alarm = refine::log10_false_alarm(jobs[i].fit->sigma, {&space, 1});
  }
  return folds;
}

}  // namespace pleat
