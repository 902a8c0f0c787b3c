#include "search/look/first_look.hpp"

#include "base/log.hpp"
#include "base/parallel.hpp"
#include "candidates/bursts/burst_list.hpp"
#include "candidates/bursts/periodic_source.hpp"
#include "candidates/refine/refinement.hpp"
#include "candidates/sift/sifting.hpp"
#include "clean/spectra/undispersed.hpp"
#include "pulses/trace.hpp"
#include "residual/spectra_store.hpp"
#include "search/look/own_peaks.hpp"
#include "search/look/scintles.hpp"
#include "search/look/swept_model.hpp"
#include "search/look/trial_choice.hpp"
#include "search/peak_collector.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

/// From this strength a source of low DM might be taken for interference, so it is modelled while
/// that is measured.
constexpr double kShieldedStrength = 15;
/// Of its strength: the least S/N that a source has in the look, if it nulls or lies between
/// trials.
constexpr double kLeastSeenShare = 0.6;
/// A source of this S/N has many echoes, so the look is taken again without it.
constexpr double kLookAgainSnr = 40;
constexpr Count kFirstSuspects = 1;
constexpr Count kMostSuspects = 16;
constexpr Count kLookRows = 16;  // of a fold, in time and in frequency
constexpr Count kMostBrightSources = 8;
constexpr double kUndispersedWidths = 2;  // of sweep across the band

/// The S/N that a source would have if each pulse were weighted by its height.
double strength_of(const Refinement& refined) {
  const double mean = refined.snr / std::sqrt(static_cast<double>(refined.pulse_snrs.size()));
  double power = refined.snr * refined.snr;
  for (const float snr : refined.pulse_snrs) {
    if (snr > kSinglePulseSnr && snr > mean) power += std::pow(snr - mean, 2);
  }
  return std::sqrt(power);
}

/// Whether most of its fold comes from pulses that show by themselves, or from two moments.
bool is_sporadic(const Refinement& refined) {
  double in_pulses = 0;
  double in_all = 0;
  for (const float snr : refined.pulse_snrs) {
    in_pulses += snr >= kSinglePulseSnr ? snr : 0;
    in_all += std::isnan(snr) ? 0 : snr;
  }
  return in_pulses > in_all / 2 || 3 * refined.snr_other_times < refined.snr;
}

/// The pulses of the candidates that are narrowband, in samples of `tsamp` seconds.
std::vector<Interval> times_of_transmitters(const Findings& findings, double tsamp) {
  std::vector<Interval> times;
  for (const Candidate& own : findings.candidates) {
    if (own.is_trace() || !own.verdict.has(Reason::narrowband)) continue;
    const PulseTrain train = refine::guess_from(own.refined.value());
    const Frame frame = frame_of(findings.header(own.series));
    for (Count turn = -1; static_cast<double>(turn) * train.period < frame.duration; ++turn) {
      const auto sample_at = [&](double phase) {
        return std::llround(pulses::arrival(train, static_cast<double>(turn) + phase, frame) /
                            tsamp);
      };
      times.push_back({sample_at(-train.ducy / 2), sample_at(train.ducy / 2) + 1});
    }
  }
  return times;
}

class Look {
 public:
  Look(const Residual& loaded, const RoundRunner& run)
      : loaded_(loaded),
        run_(run),
        observation_(loaded.observation()),
        machine_(loaded.machine()),
        settings_(observation_.settings),
        suppresses_(suppresses(observation_)) {
    if (settings_.subtracts()) least_subtracted_ = settings_.subtract.snr;
    least_modelled_ =
        suppresses_ ? std::min(least_subtracted_, kShieldedStrength) : least_subtracted_;
    // What is decided must not depend on keys that a merge may change.
    settings_.sift = {};
    settings_.refine = {.subints = kLookRows, .subbands = kLookRows};
  }

  DataModel take(const SourceFilter& leaves_in, const Reloader& reload) && {
    if (std::isinf(least_modelled_) || !observation_.is_searched()) return {};
    found_.awaits_suppression = suppresses_;
    find_sources();
    if (std::optional<Cleaning> weights = weights_with_scintles()) {
      reload(*std::move(weights));
      return Look(loaded_, run_).take(leaves_in, reload);
    }
    // The looks so far have mended lone pulses. One that stays in would show in every fold.
    if (suppresses_ && suppress() >= least_subtracted_) find_sources();
    keep_brightest(leaves_in);
    return {std::move(found_), std::move(overview_)};
  }

 private:
  void find_sources() {
    while (std::ssize(sources_) < kMostBrightSources && look()) {
    }
  }

  /// Only once, so that a run that is resumed ends with the same.
  [[nodiscard]] std::optional<Cleaning> weights_with_scintles() const {
    if (!brightest_ || !loaded_.weights() || loaded_.weights().value().given_back > 0)
      return std::nullopt;
    return weights_sparing(*brightest_, loaded_);
  }

  /// Returns whether a source was so bright that its echoes may have hidden others.
  bool look() {
    const Residual residual = loaded_.without(found_);
    std::vector<TrialResult> results = run_(residual.roughly(), spread_trials(observation_));
    hits_.clear();
    for (const TrialResult& own : results)
      hits_.insert(hits_.end(), own.burst_hits.begin(), own.burst_hits.end());
    const double least_snr = kLeastSeenShare * least_modelled_;
    if (results.empty() || -results.front().standing().first < least_snr) return false;
    // A fit cannot find its way from a wrong jerk or orbit, so the best series gets them all.
    if (settings_.jerk || settings_.orbit) {
      results = run_(residual.roughly(), [series = results.front().key.series](
                                             const TrialKey& key) { return key.series == series; });
    }
    PeakCollector collector(observation_);
    for (const TrialResult& result : results) {
      if (result.failure.empty()) collector.take(result);
    }
    findings_ = collector.findings(true);
    std::vector<Candidate>& candidates = findings_.candidates;
    sift(findings_, settings_, {});
    Count suspects = 0;
    for (Candidate& own : candidates) {
      if (is_too_faint(own)) own.verdict = own.verdict.with(Reason::chance);  // so it is not folded
      suspects += own.standing() < 2 ? 1 : 0;
    }

    // The first will do if it is a source, as there is then another look. At DM 0 it seldom is.
    const std::vector<Candidate> sifted = candidates;
    for (const Count most : {kFirstSuspects, kMostSuspects}) {
      if (most == kFirstSuspects && (suspects <= most || sifted.front().peak.snr < kLookAgainSnr ||
                                     sifted.front().standing() > 0))
        continue;
      candidates = sifted;
      settings_.refine.candidates = std::min(most, suspects);
      refine_candidates(findings_, residual, settings_, false);
      std::ranges::stable_sort(candidates, std::greater(),
                               [](const Candidate& own) { return own.peak.snr; });
      for (const Candidate& own : candidates) {
        if (!brightest_ && own.refined && own.standing() == 0) brightest_ = own;
        if (!is_source(own) || (most == kFirstSuspects && own.peak.snr < kLookAgainSnr)) continue;
        sources_.push_back(own);
        if (!bursts::is_pulsar(own))
          std::ranges::move(std::exchange(hits_, {}), std::back_inserter(modelled_hits_));
        found_.sources.push_back({refine::guess_from(own.refined.value())});
        fit_source(std::ssize(sources_) - 1);
        if (own.peak.snr >= kLookAgainSnr) return true;
      }
    }
    return false;
  }

  /// To be subtracted, or to be taken for a mode. The suppression itself spares pulses that sweep.
  [[nodiscard]] bool is_too_faint(const Candidate& own) const {
    const SeriesHeader& header = findings_.header(own.series);
    const bool sweeps = observation_.is_filterbank() &&
                        header.dm.value_or(0) * sweep_per_dm(header.band.value()) >
                            kUndispersedWidths * own.peak.duty_cycle() * own.peak.period;
    return own.peak.snr < (sweeps ? least_modelled_ : kLeastSeenShare * least_modelled_);
  }

  /// Whether its turns must be modelled one by one.
  [[nodiscard]] bool varies(const Candidate& own) const {
    const Refinement& refined = own.refined.value();
    return is_sporadic(refined) || std::max<double>(strength_of(refined), own.peak.snr) >=
                                       std::min(least_subtracted_, kLookAgainSnr);
  }

  [[nodiscard]] bool is_source(const Candidate& own) const {
    if (!own.refined || own.is_trace() || std::ssize(sources_) == kMostBrightSources) return false;
    const double strength = std::max<double>(strength_of(*own.refined), own.peak.snr);
    // Lone pulses are taken out if they would hide fainter sources, and the suppression would not.
    if (own.verdict.has(Flag::transient) &&
        (strength < least_subtracted_ || found_.awaits_suppression))
      return false;
    // A few turns of red noise or impulses pass for a source in the search, but not in the fold,
    // which measures the noise afresh. Few turns leave that unsure, unless they show one by one.
    if (own.refined->log10_false_alarm > -2 &&
        own.refined->snr < (own.refined->single_pulses >= 2 ? least_modelled_ : kLookAgainSnr))
      return false;
    if (own.verdict.has(Flag::interference)) return false;
    // A dispersed pulse is no mode, unless it is a burst.
    const SeriesHeader& header = findings_.header(own.series);
    if (!varies(own) &&
        own.refined->sweep > kUndispersedWidths * own.refined->ducy.value * own.peak.period)
      return false;
    // Sparse counts, in which no pulse can be measured, would no longer be counts.
    if (std::isnan(own.refined->single_pulses) && !observation_.is_filterbank()) return false;
    // What is left of a source is not another one.
    const double radius = kOwnPeakRadius / header.shape.duration();
    const auto is_same = [&](const BrightSource& other) {
      const auto [shorter, longer] = std::minmax(other.train.period, own.peak.period);
      const double ratio = longer / shorter;
      return std::abs(ratio - std::round(ratio)) < radius * other.train.period * std::round(ratio);
    };
    return std::ranges::none_of(found_.sources, is_same) && strength >= least_modelled_;
  }

  /// In data that are without everything else that has been found.
  void fit_source(Count index) {
    const ScopedSpan span(machine_.timeline, "model");
    Subtraction others = found_;
    others.sources.erase(others.sources.begin() + index);
    const Residual residual = loaded_.without(std::move(others));
    BrightSource& source = found_.sources[index];
    const Count series = sources_[index].series;
    source.train =
        focus_on(source.train, series, findings_, residual, settings_, !source.model.empty());
    if (!observation_.is_filterbank()) return;
    source.train.dm = std::min(source.train.dm, observation_.most_dm);
    source.model = model_in_store(residual, series, source.train,
                                  varies(sources_[index]) ? Turns::varying : Turns::alike);
  }

  /// The sources and the interference each bias the other's fit, so both are fitted twice. Returns
  /// the S/N of the brightest pulse that is left in for its sweep.
  double suppress() {
    if (!sources_.empty()) {
      fit_interference(false);
      for (Count i = 0; i < std::ssize(sources_) && !found_.interference.empty(); ++i)
        fit_source(i);
    }
    const double best_pulse = fit_interference(true);
    found_.awaits_suppression = false;
    return best_pulse;
  }

  /// Only the last fit has blanks, as a store must be read again to undo those.
  double fit_interference(bool is_last) {
    const ScopedSpan span(machine_.timeline, "suppress");
    const StoreLayout layout = loaded_.layout();
    found_.interference.clear();
    const SubbandSums shape = preview_of(layout, !is_last);
    RowSet preview(shape.subbands);
    const Residual unsuppressed = loaded_.without(found_);
    unsuppressed.sum(shape, [&](Count, Interval coadds, std::span<const float> rows) {
      parallel_for(shape.subbands, machine_.threads, [&](Count f, int) {
        preview[f].reserve(shape.coadds);
        const std::span row = rows.subspan(f * coadds.size(), coadds.size());
        preview[f].insert(preview[f].end(), row.begin(), row.end());
      });
    });
    const Count block = ceil_div(loaded_.weights().value().block, observation_.store_decimation());
    SuppressionLimits limits{.modes = settings_.subtract.modes,
                             .sending = times_of_transmitters(findings_, layout.shape().tsamp)};
    if (is_last) {
      limits.block = settings_.clean.flag_sigma > 0 ? block : 0;
      limits.most_dm = observation_.most_dm;
      // A pulse that sweeps over an end has no measured height, so its model leaves some of it.
      for (const BrightSource& own : found_.sources)
        limits.margin = std::max(limits.margin, layout.delay(layout.rows() - 1, own.train.dm));
    }
    Suppression suppression =
        suppress_undispersed(std::move(preview), shape, layout, limits, machine_.threads);
    if (is_last && !(suppression.interference.empty() && suppression.blanks.empty()))
      found_.bursts = fit_bursts_at_risk();
    found_.interference = std::move(suppression.interference);
    found_.blanks = std::move(suppression.blanks);
    return suppression.best_pulse;
  }

  /// A few pulses are bursts like any other, so their model is left out. The suppression takes what
  /// that misses of them.
  std::vector<Burst> fit_bursts_at_risk() {
    Subtraction pulsars = found_.without_sources();
    for (std::size_t i = 0; i < sources_.size(); ++i) {
      if (bursts::is_pulsar(sources_[i])) pulsars.sources.push_back(found_.sources[i]);
    }
    std::ranges::move(modelled_hits_, std::back_inserter(hits_));
    return bursts_at_risk(std::move(hits_), loaded_.without(std::move(pulsars)));
  }

  /// The others are given back to the search, unless they are undispersed or transient.
  void keep_brightest(const SourceFilter& leaves_in) {
    std::vector<BrightSource> modelled = std::exchange(found_.sources, {});
    for (std::size_t i = 0; i < sources_.size() && !std::isinf(least_subtracted_); ++i) {
      if (leaves_in && leaves_in(modelled[i].train)) continue;
      const Candidate& seen = sources_[i];
      Refinement focused = seen.refined.value();
      focused.snr = modelled[i].train.snr;
      if (strength_of(focused) < least_subtracted_ && seen.standing() == 0) continue;
      modelled[i].peaks = {{seen.series, seen.peak, seen.motion}};
      search_near(modelled[i]);
      found_.sources.push_back(std::move(modelled[i]));
    }
  }

  /// Gives a source its peaks, from the search's own trials of data without the brighter ones.
  void search_near(BrightSource& source) {
    const std::vector<TrialResult> results = run_(
        loaded_.without(found_), trials_near(observation_, source.train, source.peaks.front()));
    find_own_peaks(source, results, observation_);
    if (results.empty() || !found_.sources.empty()) return;
    if (const TrialResult& best = results.front(); best.overview)
      overview_ = {best.key.series, best.motion, *best.overview, best.noise};
  }

  const Residual& loaded_;
  const RoundRunner& run_;
  const Observation& observation_;
  const Machine& machine_;
  Subtraction found_;
  std::optional<Overview> overview_;
  Settings settings_;
  bool suppresses_;
  double least_subtracted_ = HUGE_VAL;  // strengths
  double least_modelled_ = 0;
  Findings findings_;                    // of the last look that saw anything
  std::vector<BurstHit> hits_;           // of the last look
  std::vector<BurstHit> modelled_hits_;  // of the looks that found a source of few pulses
  std::optional<Candidate> brightest_;   // of those that are dispersed, whether modelled or not
  std::vector<Candidate> sources_;       // as the look saw each that is found
};

}  // namespace

DataModel take_first_look(const Residual& loaded, const RoundRunner& run,
                          const SourceFilter& leaves_in, const Reloader& reload) {
  DataModel model = Look(loaded, run).take(leaves_in, reload);
  const Subtraction& found = model.subtraction;
  if (!found.interference.empty())
    log::info("suppressed undispersed interference in {} of the band's modes", found.modes());
  if (!found.blanks.empty())
    log::info("blanked {} impulses and noisy stretches", found.blanks.size());
  for (const BrightSource& source : found.sources) {
    log::info("subtracted a bright source at {:.6g} s, with S/N {:.0f}", source.train.period,
              source.peaks.front().peak.snr);
  }
  return model;
}

void lease_first_look(const Observation& observation, Ledger& ledger) {
  if (!suppresses(observation)) return;
  const SpectraHeader& header = observation.spectra->header();
  ledger.lease_some(
      suppression_bytes(header.channels(),
                        header.observation.shape.samples / observation.store_decimation(),
                        observation.settings.subtract.modes),
      1);
}

}  // namespace pleat
