#include "candidates/refine/refinement.hpp"

#include <numeric>

#include "base/errors.hpp"
#include "base/memory.hpp"
#include "base/parallel.hpp"
#include "candidates/refine/false_alarm.hpp"
#include "candidates/refine/review.hpp"
#include "candidates/refine/scrutiny.hpp"
#include "timing/source_clock.hpp"

namespace pleat {
namespace {

using refine::FoldJob;

/// What a named period is first folded for: it sets the bins, and the first template.
constexpr double kNamedDucy = 1.0 / 256;
constexpr double kFewestOwnPulses = 3;
constexpr double kMostGivenBack = 3;  // factor in S/N; more is no pulse of the same source
constexpr int kThreadsToSpare = 3;
constexpr int kMostFocusings = 4;
constexpr double kFocusGain = 1.03;  // in S/N, for which it is folded once more

/// Unless the settings give a number: the least, the flagged ones beyond the unflagged, and the
/// most.
constexpr Count kUsuallyRefined = 32;
constexpr Count kFlaggedRefined = 16;
constexpr Count kMostRefined = 256;

/// Unflagged candidates come first. Then come those whose flag a fold may clear, and harmonics.
/// Returns their places.
std::vector<Count> choose(const std::vector<Candidate>& candidates, const Settings& settings) {
  std::vector<Count> chosen(candidates.size());
  std::iota(chosen.begin(), chosen.end(), 0);
  const auto flagged = std::ranges::stable_partition(
      chosen, [&](Count i) { return !candidates[i].is_flagged() || candidates[i].subtracted; });
  Count most = kUsuallyRefined;
  if (!settings.is_plain()) {
    std::ranges::stable_partition(flagged, [&](Count i) { return !candidates[i].harmonic; });
    most = std::clamp(flagged.begin() - chosen.begin() + kFlaggedRefined, most, kMostRefined);
  }
  chosen.resize(std::min(std::ssize(chosen), settings.refine.candidates.value_or(most)));
  return chosen;
}

/// Spectra are folded with any hum that their series showed.
std::vector<Bounds<double>> lines_in(const Findings& findings, const FoldSource& source) {
  std::vector<Bounds<double>> lines = findings.lines;
  if (source.has_subbands())
    lines.insert(lines.end(), findings.found_lines.begin(), findings.found_lines.end());
  return lines;
}

Freedom freedom_of(const Findings& findings, const Settings& settings) {
  if (settings.orbit) return Freedom::orbit;
  if (settings.jerk) return Freedom::jerk;
  const auto accelerates = [](const SearchedRange& range) {
    return range.accels > 1 || range.accel_min != 0;
  };
  return std::ranges::any_of(findings.ranges, accelerates) ? Freedom::accel : Freedom::none;
}

/// Refines candidates in batches whose traces fit in memory.
class Refiner {
 public:
  Refiner(Findings& findings, const Settings& settings, const FoldInput& input)
      : findings_(findings),
        settings_(settings),
        threads_(input.threads),
        spaces_(refine::searched_spaces(findings, settings)),
        options_{.freedom = freedom_of(findings, settings),
                 .snr_grid = input.is_shown && !settings.is_plain()},
        echoes_(settings, input.threads) {}

  /// `places` rise. With `is_last`, no more will follow.
  void run(std::span<const Count> places, FoldSource& source, bool is_last) {
    const refine::Folder folder(findings_, source, lines_in(findings_, source), settings_,
                                threads_);
    const Count room = memory_budget(settings_.machine.memory_mb, host_memory()) / 4;
    while (!places.empty()) {
      std::vector<FoldJob> jobs;
      for (Count bytes = 0; jobs.size() < places.size() && bytes <= room;) {
        const Candidate& own = findings_.candidates[places[jobs.size()]];
        jobs.push_back(plan(folder, own.series, guess_for(own)));
        bytes += jobs.back().plan.trace_bytes();
      }
      folder.run(jobs);
      const std::span batch = places.first(jobs.size());
      places = places.subspan(jobs.size());
      if (settings_.is_plain()) {
        for (std::size_t i = 0; i < jobs.size(); ++i)
          keep_fit(jobs[i], findings_.candidates[batch[i]]);
      } else {
        review(batch, jobs, folder, is_last && places.empty());
      }
    }
  }

 private:
  [[nodiscard]] refine::Guess guess_for(const Candidate& candidate) const {
    return {.period = candidate.peak.period,
            .dm = findings_.header(candidate.series).dm.value_or(0),
            .motion = candidate.motion,
            .phase = candidate.peak.phase(),
            .ducy = candidate.peak.duty_cycle(),
            .snr = candidate.peak.snr};
  }

  [[nodiscard]] FoldJob plan(const refine::Folder& folder, Count series,
                             const refine::Guess& guess) const {
    FoldJob job = folder.plan(series, guess, options_);
    job.plan.keeps_trace = !settings_.is_plain();
    return job;
  }

  void keep_fit(FoldJob& job, Candidate& candidate) const {
    if (!job.fit) return;
    Refinement& refined = candidate.refined.emplace(std::move(job.fit->refinement));
    refined.log10_false_alarm = refine::log10_false_alarm(job.fit->sigma, spaces_);
    if (refined.dms.empty() && candidate.snr_by_dm.size() > 1) {
      for (const auto& [dm, snr] : candidate.snr_by_dm) {
        refined.dms.push_back(dm);
        refined.dm_snrs.push_back(snr);
      }
    }
  }

  void review(std::span<const Count> places, std::span<FoldJob> jobs, const refine::Folder& folder,
              bool is_last) {
    std::vector<std::optional<refine::PulseView>> views(jobs.size());
    parallel_for(std::ssize(jobs), threads_, [&](Count i, int) {
      if (!jobs[i].fit) return;
      refine::PulseView& view = views[i].emplace(jobs[i], findings_);
      // Whether a model is needed is known only in turn, which would leave the other threads idle.
      if (threads_ >= kThreadsToSpare && i < std::min(echoes_.room(), std::ssize(jobs) - 1) &&
          !findings_.candidates[places[i]].harmonic)
        view.sighting.make_model();
    });
    for (std::size_t i = 0; i < jobs.size(); ++i) {
      std::optional<refine::PulseView>& view = views[i];
      if (!view || settled_.contains(places[i])) continue;
      Candidate& candidate = findings_.candidates[places[i]];
      keep_fit(jobs[i], candidate);
      echoes_.judge(candidate, *view);
      if (!candidate.harmonic && !candidate.echo) {
        // The catalogue has already said which period a known pulsar has.
        if (!view->ratio.is_one() && settings_.sift.harmonics && candidate.known.empty())
          correct_period(places[i], jobs[i], *view, folder);
        if (jobs[i].fitting_events > 0) give_back(candidate, *view, folder);
      }
      refine::scrutinise(candidate, findings_, settings_);
      if (!is_last || i + 1 < jobs.size())
        echoes_.accept(candidate, places[i] + 1, std::move(*view));
      view.reset();
    }
  }

  void correct_period(Count place, FoldJob& job, refine::PulseView& view,
                      const refine::Folder& folder) {
    Candidate& candidate = findings_.candidates[place];
    FoldJob other = plan(folder, candidate.series,
                         pulses::at_frequency(refine::guess_from(candidate.refined.value()),
                                              view.ratio, view.sighting.trace, view.meter));
    folder.run({&other, 1});
    if (!other.fit || other.fit->refinement.snr < kSinglePulseSnr) return;
    if (const auto twin = refine::change_period(findings_, place, view.ratio, other.fit->unrefined))
      settled_.insert(*twin);
    job = std::move(other);
    view = refine::PulseView(job, findings_);
    keep_fit(job, candidate);
  }

  /// Only a source that shows pulses of its own has a claim to those that mending left out.
  void give_back(Candidate& candidate, refine::PulseView& view, const refine::Folder& folder) {
    const Refinement& before = candidate.refined.value();
    if (!(before.single_pulses >= kFewestOwnPulses)) return;
    FoldJob job = plan(folder, candidate.series, refine::guess_from(before));
    job.plan.gives_back = true;
    folder.run({&job, 1});
    const double gain = job.fit ? job.fit->refinement.snr / before.snr : 0;
    if (!job.fit || gain <= 1 || gain > kMostGivenBack) return;
    candidate.peak.snr *= static_cast<float>(gain);
    view = refine::PulseView(job, findings_);
    keep_fit(job, candidate);
  }

  Findings& findings_;
  const Settings& settings_;
  int threads_;
  std::vector<refine::SearchedSpace> spaces_;
  refine::FitOptions options_;
  refine::EchoSifter echoes_;
  std::set<Count> settled_;  // places that have been given another's fold
};

void check_named_values(const SeriesHeader& header, double period, const Motion& motion) {
  const double duration = header.shape.duration();
  if (!(period >= 2 * header.shape.tsamp && period <= duration / 2)) {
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

void refine_candidates(Findings& findings, const FoldInput& input, const Settings& settings) {
  std::vector<Count> chosen = choose(findings.candidates, settings);
  if (chosen.empty()) return;
  const ScopedSpan span(input.timeline, "refine");
  if (!settings.is_plain()) std::ranges::sort(chosen);
  const auto others = std::ranges::stable_partition(
      chosen, [&](Count i) { return findings.candidates[i].subtracted; });
  Refiner refiner(findings, settings, input);
  for (auto own = chosen.begin(); own != others.begin(); ++own)
    refiner.run({own, 1}, *input.before(findings.candidates[*own]), own + 1 == chosen.end());
  refiner.run(others, *input.source, true);
}

PulseTrain focus_on(PulseTrain train, Count series, const Findings& findings,
                    const FoldInput& input, const Settings& settings) {
  const refine::Folder folder(findings, *input.source, lines_in(findings, *input.source), settings,
                              input.threads);
  const Freedom freedom = freedom_of(findings, settings);
  for (int round = 0; round < kMostFocusings; ++round) {
    FoldJob job = folder.plan(series, train, {.freedom = freedom});
    folder.run({&job, 1});
    if (!job.fit) break;
    const double before = std::exchange(train, refine::guess_from(job.fit->refinement)).snr;
    if (train.snr < kFocusGain * before) break;
  }
  return train;
}

Candidate fold_candidate(const Findings& findings, const NamedFold& named, const FoldInput& input,
                         const Settings& settings) {
  const double period = named.period;
  const Motion& motion = named.motion;
  const ScopedSpan span(input.timeline, "refine");
  const SeriesHeader& header = findings.header(0);
  check_named_values(header, period, motion);
  const refine::Folder folder(findings, *input.source, findings.lines, settings, input.threads);
  const auto run = [&](const refine::Guess& guess, bool blind) {
    FoldJob job = folder.plan(0, guess,
                              {.freedom = motion.jerk != 0    ? Freedom::jerk
                                          : motion.accel != 0 ? Freedom::accel
                                                              : Freedom::none,
                               .is_fixed = named.is_fixed,
                               .width_unknown = blind,
                               .snr_grid = !settings.is_plain()});
    folder.run({&job, 1});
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
  const refine::SearchedSpace space = scanned_space(first, input.source->has_subbands());
  best.refinement.log10_false_alarm = refine::log10_false_alarm(best.sigma, {&space, 1});
  return {.peak = first.fit->unrefined, .motion = motion, .refined = std::move(best.refinement)};
}

std::vector<std::optional<Refinement>> fold_fixed(const Findings& findings,
                                                  std::span<const SeriesTrain> trains,
                                                  const FoldInput& input,
                                                  const Settings& settings) {
  const ScopedSpan span(input.timeline, "refine");
  const refine::Folder folder(findings, *input.source, findings.lines, settings, input.threads);
  std::vector<FoldJob> jobs;
  jobs.reserve(trains.size());
  for (const auto& [series, train] : trains)
    jobs.push_back(folder.plan(series, train, {.is_fixed = true}));
  folder.run(jobs);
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
