#include "verify/dedispersion_check.hpp"

#include <algorithm>
#include <cmath>

#include "base/memory.hpp"
#include "base/parallel.hpp"

#include "backend/reference/brute_force.hpp"
#include "backend/reference/lost_runs.hpp"
#include "clean/spectra/mended_spectra.hpp"
#include "clean/spectra/probe.hpp"
#include "plan/trial_lists.hpp"

namespace pleat {
namespace {

constexpr Count kDmsChecked = 5;       // in each group, evenly spread from the first to the last
constexpr Count kNeighboursMade = 10;  // on each side of the middle one, so that tiles are full
constexpr double kRoundingSigmas = 8;

bool agrees(double expected, double found, double tolerance) {
  return std::isnan(expected) ? std::isnan(found) : std::abs(found - expected) <= tolerance;
}

}  // namespace

SpectraOracle::SpectraOracle(Observation observation, int threads)
    : observation_(std::move(observation)), threads_(threads) {
  const Reading reading = choose_reading(*observation_.spectra, observation_.settings.clean.mend);
  spectra_ = std::make_shared<MendedSpectra>(*observation_.spectra, reading);
  const SpectrumSource& source = *spectra_;
  const SpectraHeader& header = source.header();

  Count bytes = 0;
  for (const RangeGroup& group : observation_.groups) {
    bytes +=
        bytes_of<double>(std::min(std::ssize(group.series), kDmsChecked) * group.shape.samples);
  }
  Ledger().lease(Memory::host, bytes);
  cells_ = reference::measure_cells({.source = source, .threads = threads},
                                    flagging_block(observation_));
  cleaning_ = weights_from(cells_, observation_, threads);
  cleaning_.reading = reading;

  const std::vector<Count> channels = channels_by_row(header);
  for (const RangeGroup& group : observation_.groups) {
    Expected& expected = expected_.emplace_back();
    const Count last = std::ssize(group.series) - 1;
    const Count steps = std::min(last, kDmsChecked - 1);
    for (Count i = 0; i <= steps; ++i) expected.dms.push_back(i == 0 ? 0 : i * last / steps);
    expected.series.resize(expected.dms.size());
    parallel_for(std::ssize(expected.dms), threads, [&](Count i, int) {
      const std::vector<Count> by_row = group.dedispersion->applied_delays(expected.dms[i]);
      std::vector<Count> delays(by_row.size());
      for (std::size_t row = 0; row < by_row.size(); ++row) delays[channels[row]] = by_row[row];
      expected.series[i] =
          reference::dedisperse({source, cleaning_}, delays, group.decimation, group.shape.samples,
                                group.dedispersion->request().spectral_index);
    });
  }
  const DedispersionPlan::Request& first = observation_.groups.front().dedispersion->request();
  subtraction_.emplace(source, cleaning_, first.store_decimation, first.dms[first.dms.size() / 2]);
}

std::vector<float> SpectraOracle::middle_series(Count group) const {
  const reference::Series& series = expected_[group].series[expected_[group].series.size() / 2];
  return {series.begin(), series.end()};
}

void SpectraOracle::validate(Backend& backend, const MachineSettings& variant,
                             Validation& validation) const {
  const Machine machine{backend, variant, threads_};
  const StorePlan store = plan_store(observation_, machine);
  KeptSpectra kept;
  SpectraJob job = store.job(*spectra_, machine);
  if (store.keeps_spectra) job.kept = &kept;
  compare_lost(validation);
  compare_cells(backend.measure_cells(job, cleaning_.block), validation);
  // The reference applies the true delays, which are not those that the series here were made with.
  if (backend.name() == "reference") return;

  const auto dedisperser = backend.make_dedisperser(job, cleaning_, store.window);
  const DedisperseSettings& chosen = observation_.settings.dedisperse;
  for (std::size_t index = 0; index < expected_.size(); ++index) {
    const DedispersionPlan& plan = *observation_.groups[index].dedispersion;
    const std::vector<double>& dms = plan.request().dms;
    for (Count dm = 0; dm < std::ssize(dms); ++dm) {
      const double loss = plan.loss(dm);
      validation.dedispersion_loss = std::max(validation.dedispersion_loss, loss);
      if (loss > kMostDedispersionLoss && !chosen.decimation && !chosen.subbands) {
        validation.add_fault(
            fmt::format("DM {:g}: the delays cost {:.1f}% of S/N", dms[dm], 100 * loss));
      }
    }

    const Expected& expected = expected_[index];
    for (const Count dm : expected.dms) compare_delays(plan, dm, validation);
    std::vector<Count> made = expected.dms;
    const Count middle = expected.dms[expected.dms.size() / 2];
    for (Count dm = std::max<Count>(0, middle - kNeighboursMade);
         dm < std::min(middle + kNeighboursMade, std::ssize(dms)); ++dm) {
      if (std::ranges::count(expected.dms, dm) == 0) made.push_back(dm);
    }
    std::ranges::sort(made);
    const auto bank = backend.make_bank(std::ssize(made), plan.shape().samples);
    dedisperser->dedisperse(plan, made, *bank);
    std::vector<float> found(plan.shape().samples);
    for (Count row = 0; row < std::ssize(expected.dms); ++row) {
      bank->get(std::ranges::find(made, expected.dms[row]) - made.begin(), found);
      const reference::Series& series = expected.series[row];
      const auto wrong = std::ranges::mismatch(series, found, [&](double a, double b) {
        return agrees(a, b, kRoundingSigmas * plan.rounding() + 1e-4 * std::abs(a));
      });
      validation.dedispersed_samples += std::ssize(found);
      if (wrong.in1 == series.end()) continue;
      validation.add_fault(fmt::format("DM {:g}: sample {} is {:.4f}, not {:.4f}",
                                       dms[expected.dms[row]], wrong.in1 - series.begin(),
                                       *wrong.in2, *wrong.in1));
    }
  }
  if (subtraction_) subtraction_->validate(*dedisperser, validation);
}

void SpectraOracle::compare_delays(const DedispersionPlan& plan, Count dm,
                                   Validation& validation) const {
  const SpectraHeader& header = observation_.spectra->header();
  const double value = plan.request().dms[dm];
  const std::vector<Count> expected = reference::dispersion_delays(header, value);
  const std::vector<Count> applied = plan.applied_delays(dm);
  const double width =
      std::max(plan.request().resolution, channel_smearing(header.observation.band.value(), value));
  const double allowed =
      static_cast<double>(plan.decimation()) + width / header.observation.shape.tsamp / 2;
  Count row = 0;
  for (const Count channel : channels_by_row(header)) {
    if (static_cast<double>(std::abs(applied[row++] - expected[channel])) <= allowed) continue;
    return validation.add_fault(
        fmt::format("DM {:g}: channel {} is not delayed by about {} spectra", value, channel,
                    expected[channel]));
  }
}

void SpectraOracle::compare_lost(Validation& validation) const {
  if (!cleaning_.reading.marks_lost) return;
  const SpectrumSource& recorded = *observation_.spectra;
  const std::optional<LossRule> rule = learn_loss_rule(recorded);
  if (!rule) return;
  const Count spectra = recorded.header().observation.shape.samples;
  const Count part = std::max(kMebibyte / rule->channels, 4 * rule->margin());
  std::vector<std::uint8_t> differs(ceil_div(spectra, part));
  const MendedSpectra marked(recorded, {.marks_lost = true});
  parallel_for(std::ssize(differs), threads_, [&](Count i, int) {
    const Interval times{i * part, std::min((i + 1) * part, spectra)};
    differs[i] = !std::ranges::equal(
        reference::without_lost(recorded, *rule, times), reference::read_values(marked, times),
        [](float a, float b) { return std::isnan(a) == std::isnan(b); });
  });
  const auto wrong = std::ranges::find(differs, 1);
  if (wrong == differs.end()) return;
  validation.add_fault(fmt::format("from spectrum {} on, the lost samples differ",
                                   (wrong - differs.begin()) * part));
}

void SpectraOracle::compare_cells(std::span<const CellStatistics> found,
                                  Validation& validation) const {
  const auto wrong = std::ranges::mismatch(cells_, found, [](const auto& a, const auto& b) {
    // Sums are taken about a piece's first sample, which may be an outlier.
    const double share = 2e-3;
    return a.count == b.count && a.runs == b.runs &&
           agrees(a.mean, b.mean, share * std::sqrt(a.variance) + 1e-6 * std::abs(a.mean)) &&
           agrees(a.variance, b.variance, 10 * share * a.variance) &&
           agrees(a.run_variance, b.run_variance, 10 * share * a.variance);
  });
  if (wrong.in1 == cells_.end() && wrong.in2 == found.end()) return;
  const Count channels = observation_.spectra->header().channels();
  const Count cell = wrong.in1 - cells_.begin();
  validation.add_fault(
      fmt::format("block {}, channel {}: the statistics differ", cell / channels, cell % channels));
}

}  // namespace pleat
