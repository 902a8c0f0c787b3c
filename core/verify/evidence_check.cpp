#include "verify/evidence_check.hpp"

#include <fmt/format.h>

namespace pleat {
namespace {

constexpr Count kMostCheckedTrials = 1 << 14;
constexpr float kCheckedChances = 75;
constexpr double kEstimateRounding = 0.1;  // in S/N

/// These two are the reference for evidence_of(), and its inverse for one chance.
double exact_evidence(double snr, double chances) {
  const double log_expected = std::log(chances) - snr * snr / 2;
  return log_expected < -30 ? -log_expected : -std::log(-std::expm1(-std::exp(log_expected)));
}

double snr_of_evidence(double evidence) {
  const double log_expected =
      evidence > 30 ? -evidence : std::log(-std::log1p(-std::exp(-evidence)));
  return std::sqrt(std::max(0.0, -2 * log_expected));
}

}  // namespace

// Row 0 gives the back end's own S/N of some trials. Rows 1 and 2 get those twice over, in the
// other order, with gaps and shifts, and under other chances.
void validate_evidence(Backend& backend, const Plan& plan, std::span<const float> samples,
                       const SampleScale& scale, const SeriesResult& expected,
                       Validation& validation) {
  const std::vector<float> envelope = envelope_of(plan, expected);
  const Count columns = std::min(std::ssize(envelope), kMostCheckedTrials);
  const auto trial_of = [&](Count column) {
    return static_cast<std::int32_t>(column * std::ssize(envelope) / columns);
  };
  const auto source_of = [&](Count place) {
    return place % 7 == 5 ? -1 : columns - 1 - place % columns;
  };
  EvidenceMap straight{.shifts = {0}};
  EvidenceMap shifted{.shifts = {3, 0}, .chances = kCheckedChances};
  for (Count column = 0; column < columns; ++column) straight.trials.push_back(trial_of(column));
  for (Count place = 0; place < columns + 3; ++place)
    shifted.trials.push_back(source_of(place) < 0 ? -1 : trial_of(source_of(place)));

  const auto grid = backend.make_bank(3, columns);
  grid->clear(3);
  const EvidenceTarget twice{std::make_shared<EvidenceMap>(shifted), grid.get(), 1};
  const std::array targets{EvidenceTarget{std::make_shared<EvidenceMap>(straight), grid.get(), 0},
                           twice, twice};
  const auto searcher = backend.prepare(plan, {.envelopes = true});
  searcher->add_evidence(0, 0, search_series(*searcher, samples, scale), targets);
  searcher->finish();

  std::vector<float> sums(columns);
  grid->get(0, sums);
  std::vector<double> snrs(columns);
  std::ranges::transform(sums, snrs.begin(), snr_of_evidence);
  // An OpenCL device estimates them from its screen, which misses nothing over kEnvelopeSnr.
  for (Count column = 0; column < columns; ++column) {
    const double own = envelope[trial_of(column)];
    if (own < kEnvelopeSnr || snrs[column] > kEnvelopeSnr - kEstimateRounding) continue;
    return validation.add_fault(fmt::format("a stack takes the S/N of trial {}, {:.3f}, for {:.3f}",
                                            trial_of(column), own, snrs[column]));
  }

  for (Count row = 0; row < 2; ++row) {
    grid->get(row + 1, sums);
    validation.evidence_sums += columns;
    for (Count column = 0; column < columns; ++column) {
      const Count source = source_of(column + shifted.shifts[row]);
      const double own = source < 0 ? 0 : 2 * exact_evidence(snrs[source], kCheckedChances);
      if (std::abs(sums[column] - own) <= 0.005 + 1e-5 * own) continue;
      return validation.add_fault(fmt::format("sum {} of a stack's row {} is {:.4f}, not {:.4f}",
                                              column, row, sums[column], own));
    }
  }
}

}  // namespace pleat
