#include "verify/validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "backend/reference/ffa.hpp"
#include "backend/reference/reference_backend.hpp"
#include "base/parallel.hpp"
#include "verify/evidence_check.hpp"
#include "verify/peak_comparison.hpp"
#include "verify/polishing_check.hpp"

namespace pleat {
namespace {

constexpr Count kFaultsKept = 10;
constexpr Count kPhasesChecked = 32;  // of the best peaks; each costs a fold

auto place_of(const Hit& hit) {
  return std::tuple(hit.range, hit.trial, hit.halvings, hit.level, hit.bin);
}

}  // namespace

double Tolerance::share(double expected, double found) const {
  if (std::isnan(expected) || std::isnan(found))
    return std::isnan(expected) && std::isnan(found) ? 0 : HUGE_VAL;
  return std::abs(found - expected) / at(expected);
}

Tolerance Validation::tolerance_for(const SeriesResult& result, Method method) {
  if (result.precision == Precision::half) precision = Precision::half;
  const Tolerance own = Tolerance::of(result.precision, method);
  if (own.absolute > tolerance.absolute) tolerance = own;
  return own;
}

void Validation::add_fault(std::string fault) {
  if (++fault_count <= kFaultsKept) faults.push_back(std::move(fault));
}

Oracle::Oracle(Plan plan, std::vector<float> samples, const SampleScale& scale, int threads,
               const Resampling& resampling)
    : plan_(std::move(plan)),
      samples_(std::move(samples)),
      scale_(scale),
      threads_(threads),
      resampling_(resampling) {
  const std::vector<float> resampled =
      reference::resample(samples_, plan_.shape.tsamp, resampling.frame, resampling.motion);
  // The memory limit is for the back end under test.
  Plan unlimited = plan_;
  unlimited.machine.memory_mb.reset();
  const auto backend = make_reference_backend(threads);
  expected_ =
      search_series(*backend->prepare(unlimited, {.periodograms = true}), resampled, scale_);
  prepared_.resize(plan_.is_direct() ? 0 : plan_.ranges.size());
  amplitudes_.resize(prepared_.size());
  const auto shares_spectrum = [&](Count range) {
    return range > 0 && plan_.ranges[range].is_fourier() &&
           go_together(plan_.ranges[range - 1].range, plan_.ranges[range].range);
  };
  parallel_for(std::ssize(prepared_), threads, [&](Count range, int) {
    const RangePlan& part = plan_.ranges[range];
    if (shares_spectrum(range)) return;
    prepared_[range] = reference::prepare(resampled, scale_, plan_, part.detrend);
    if (!part.is_fourier() || prepared_[range].empty()) return;
    amplitudes_[range] = std::make_shared<const reference::Amplitudes>(
        reference::amplitudes_of(std::exchange(prepared_[range], {}), part.fourier.spectrum));
  });
  for (Count range = 0; range < std::ssize(amplitudes_); ++range) {
    if (shares_spectrum(range)) amplitudes_[range] = amplitudes_[range - 1];
  }
}

Validation Oracle::validate(Backend& backend, const MachineSettings& variant) const {
  Validation validation;
  validate(backend, variant, validation);
  return validation;
}

SeriesResult Oracle::search_on(Backend& backend, const Plan& plan, bool periodograms) const {
  const bool moves = !resampling_.motion.is_at_rest() || resampling_.frame.delays;
  // Series at rest are uploaded or, as a filterbank's are, searched in their bank. Both are tried.
  const Usage usage{.periodograms = periodograms,
                    .from_bank = moves || periodograms,
                    .at_rest = !moves && periodograms};
  const auto searcher = backend.prepare(plan, usage);
  if (!usage.from_bank) return search_series(*searcher, samples_, scale_);
  const Count row = usage.at_rest ? 1 : 0;
  const auto bank = backend.make_bank(row + 1, plan.shape.samples);
  bank->put(row, samples_);
  const RowToResample wanted{row, scale_,
                             resampling_runs(plan.shape, resampling_.frame, resampling_.motion)};
  searcher->resample(0, *bank, {&wanted, 1});
  searcher->launch(0);
  return std::move(searcher->collect(0).front());
}

void Oracle::validate(Backend& backend, const MachineSettings& variant,
                      Validation& validation) const {
  Plan plan = plan_;
  plan.machine = variant;
  compare_periodograms(search_on(backend, plan, true), validation);

  const auto check_search = [&](const Plan& searched) {
    const SeriesResult result = search_on(backend, searched, false);
    compare_peaks(searched, result, validation);
    compare_hits(result, validation);
    compare_phases(result, validation);
  };
  check_search(plan);
  if (!plan.is_direct()) {
    ThresholdSettings& threshold = plan.settings.threshold;
    threshold.snr_min = std::min(threshold.least_snr(), low_threshold());
    threshold.floor_sigma = std::min(threshold.floor_sigma, 2.0);
    for (RangePlan& range : plan.ranges) {
      range.fourier.snr_min = threshold.least_snr();
      if (range.floor.segments() > 0) range.floor.sigmas = threshold.floor_sigma;
    }
    check_search(plan);
  }
}

void Oracle::validate_stacking(Backend& backend, Validation& validation) const {
  if (plan_.is_direct() || !resampling_.motion.is_at_rest()) return;
  const std::vector<float> samples =
      reference::resample(samples_, plan_.shape.tsamp, resampling_.frame, {});
  validate_evidence(backend, plan_, samples, scale_, expected_, validation);
}

/// About one S/N value in 300 passes it.
double Oracle::low_threshold() const {
  std::vector<float> values;
  for (const Periodogram& snr : expected_.periodograms) {
    for (std::size_t i = 0; i < snr.size(); i += snr.size() / 100'003 + 1) values.push_back(snr[i]);
  }
  const auto high = values.begin() + std::ssize(values) / 300;
  std::nth_element(values.begin(), high, values.end(), std::greater());
  return *high;
}

void Oracle::compare_periodograms(const SeriesResult& result, Validation& validation) const {
  if (result.periodograms.size() != expected_.periodograms.size()) {
    return validation.add_fault("the periodogram is missing");
  }
  for (Count range = 0; range < std::ssize(expected_.periodograms); ++range) {
    const Tolerance tolerance = validation.tolerance_for(result, plan_.ranges[range].range.method);
    const Periodogram& expected = expected_.periodograms[range];
    const Periodogram& found = result.periodograms[range];
    const PeriodogramAxes axes(plan_, range);
    const Count widths = std::ssize(axes.widths());
    for (Count i = 0; i < std::ssize(expected); ++i) {
      const double share = tolerance.share(expected[i], found.at(i));
      validation.values += std::isnan(expected[i]) ? 0 : 1;
      validation.values_outside += share > 1 ? 1 : 0;
      if (share <= validation.worst.share && validation.worst.bins > 0) continue;
      const Count row = i / widths;
      validation.worst = {
          share,          plan_.ranges[range].range.number, row,         axes.period(row),
          axes.bins(row), axes.widths()[i % widths],        expected[i], found[i]};
    }
  }
}

void Oracle::compare_peaks(const Plan& plan, const SeriesResult& result,
                           Validation& validation) const {
  validation.peaks += std::ssize(result.peaks);
  for (Count range = 0; range < std::ssize(plan.ranges); ++range) {
    if (plan.ranges[range].is_fourier()) {
      compare_polished_peaks(plan, range,
                             {*amplitudes_[range], expected_.periodograms[range], scale_.skew},
                             result, threads_, validation);
      continue;
    }
    compare_range_peaks(plan, range, expected_.periodograms[range], scale_.skew, result.peaks,
                        validation.tolerance_for(result), validation);
  }
}

void Oracle::compare_hits(const SeriesResult& result, Validation& validation) const {
  const Tolerance tolerance = validation.tolerance_for(result);
  const auto fault = [&](const Hit& hit, std::string_view what) {
    validation.add_fault(fmt::format("range {}, period {:.9g} s, level {}, bin {}: {}", hit.range,
                                     hit.period, hit.level, hit.bin, what));
  };
  const auto fault_unless_marginal = [&](const Hit& hit, std::string_view what) {
    const Count bins = plan_.ranges[hit.range].direct.ladder_of(hit.trial).bins;
    const double threshold =
        direct_hit_threshold(plan_.settings, bins >> (hit.halvings + hit.level));
    if (tolerance.share(threshold, hit.snr) > 1) fault(hit, what);
  };

  std::map<decltype(place_of({})), const Hit*> unmatched;
  for (const Hit& hit : expected_.hits) unmatched.emplace(place_of(hit), &hit);
  validation.hits += std::ssize(result.hits);
  for (const Hit& hit : result.hits) {
    const auto twin = unmatched.extract(place_of(hit));
    if (!twin) {
      fault_unless_marginal(hit, "a hit that the reference does not have");
      continue;
    }
    const Hit& expected = *twin.mapped();
    const DirectTrials& trials = plan_.ranges[hit.range].direct;
    const double sigma =
        std::sqrt(trials.summed(trials.ladder_of(hit.trial), hit.halvings, hit.level));
    const auto differs = [&](float a, float b) {
      return tolerance.share(a / sigma, b / sigma) > 1;
    };
    if (tolerance.share(expected.snr, hit.snr) > 1 || differs(expected.value, hit.value) ||
        differs(expected.before, hit.before) || differs(expected.after, hit.after)) {
      fault(hit, "a hit whose values differ");
    }
  }
  for (const auto& [place, hit] : unmatched) fault_unless_marginal(*hit, "a hit is missing");
}

void Oracle::compare_phases(const SeriesResult& result, Validation& validation) const {
  const Tolerance tolerance = validation.tolerance_for(result);
  if (plan_.is_direct()) return;  // a hit's bin is its phase
  std::vector<Peak> best = result.peaks;
  // A polished peak's S/N has been checked at its own phase.
  std::erase_if(best, [&](const Peak& peak) { return plan_.ranges[peak.range].is_fourier(); });
  std::ranges::sort(best, std::greater(), &Peak::snr);
  best.resize(std::min(kPhasesChecked, std::ssize(best)));
  std::vector<double> shares(best.size());
  parallel_for(std::ssize(best), threads_, [&](Count i, int) {
    const Peak& peak = best[i];
    const FfaTrials& trials = plan_.ranges[peak.range].ffa;
    const Stage& stage = trials.stages[trials.transform_of(peak.trial).stage];
    const reference::Series snr = reference::ffa_snr_by_bin(
        reference::downsample(prepared_[peak.range], stage),
        reference::Scorer(stage, plan_.settings.score.scale), trials, peak.trial, peak.width);
    shares[i] = tolerance.share(snr.at(peak.first_bin), peak.snr);
  });
  for (Count i = 0; i < std::ssize(best); ++i) {
    if (shares[i] <= 1) continue;
    validation.add_fault(
        fmt::format("range {}, period {:.9g} s: the phase is not that of the pulse", best[i].range,
                    best[i].period));
  }
}

}  // namespace pleat
