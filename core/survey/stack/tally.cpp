#include "survey/stack/tally.hpp"

#include <algorithm>
#include <numbers>

#include "survey/stack/statistic.hpp"

namespace pleat::stack {
namespace {

constexpr Count kEpochBins = 64;
/// Without its best epoch, a source must still be this unlikely as noise.
constexpr double kChanceOfOthers = 0.02;

/// `profile` has a power of two of bins. The noise keeps its size in what is drawn.
void append_centred(std::span<const float> profile, double phase, std::vector<float>& rows) {
  const Count bins = std::ssize(profile);
  const Count fine = std::max(bins, kEpochBins);
  const Count each = fine / kEpochBins;
  const Count first = std::llround((phase + 0.5) * static_cast<double>(fine));
  const double scale = std::sqrt(static_cast<double>(bins) / static_cast<double>(fine * each));
  for (Count b = 0; b < kEpochBins; ++b) {
    double sum = 0;
    for (Count i = 0; i < each; ++i) sum += profile[(first + b * each + i) % fine * bins / fine];
    rows.push_back(static_cast<float>(scale * sum));
  }
}

std::vector<float> summed_rows(std::span<const float> rows, Count counted) {
  std::vector<float> sum(kEpochBins);
  const auto scale = static_cast<float>(1 / std::sqrt(std::max<Count>(counted, 1)));
  for (std::size_t i = 0; i < rows.size(); ++i) sum[i % kEpochBins] += scale * rows[i];
  return sum;
}

}  // namespace

void Tally::add(const std::optional<Refinement>& fold) {
  snrs_.push_back(fold ? static_cast<float>(fold->snr) : 0);
  if (!fold) {
    profiles_.resize(profiles_.size() + kEpochBins);
    return;
  }
  append_centred(fold->profile, fold->phase, profiles_);
  append_centred(fold->model, fold->phase, models_);
  const double evidence = -std::numbers::ln10 * fold->log10_false_alarm;
  ++counted_;
  sum_ += evidence;
  best_ = std::max(best_, evidence);
  log_ducys_ += evidence * std::log(fold->ducy.value);
}

void Tally::describe(Candidate& candidate, double dm) const {
  Peak& peak = candidate.peak;
  const double snr = snr_of_sum(sum_, counted_, peak.bins);
  const double ducy = sum_ > 0 ? std::exp(log_ducys_ / sum_) : peak.duty_cycle();
  peak.snr = static_cast<float>(snr);
  peak.width = std::max<Count>(1, std::llround(ducy * static_cast<double>(peak.bins)));
  peak.first_bin = (peak.bins - peak.width) / 2;
  candidate.refined = {.period = {peak.period, NAN},
                       .dm = {dm, NAN},
                       .accel = {candidate.motion.accel, NAN},
                       .ducy = {ducy, NAN},
                       .phase = 0.5,
                       .snr = snr,
                       .snr_other_times = snr_of_sum(sum_ - best_, counted_ - 1, peak.bins),
                       .profile = summed_rows(profiles_, counted_),
                       .model = summed_rows(models_, counted_),
                       .time_phase = profiles_,
                       .subint_snrs = snrs_};
  candidate.refined->rests_on_one_epoch =
      log_chance_of(sum_ - best_, counted_ - 1) > std::log(kChanceOfOthers);
}

}  // namespace pleat::stack
