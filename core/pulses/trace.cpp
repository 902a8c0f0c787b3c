#include "pulses/trace.hpp"

#include <cmath>
#include <numeric>

#include "base/parallel.hpp"

namespace pleat::pulses {
namespace {

constexpr Count kRisesSampled = 1 << 14;
constexpr Count kSummedPiece = 1 << 18;  // values that a thread takes at a time

}  // namespace

double Trace::white_sigma() const {
  std::vector<double> rises;
  for (std::size_t i = 1; i < values.size(); i += ceil_div(std::ssize(values), kRisesSampled))
    rises.push_back(static_cast<double>(values[i]) - values[i - 1]);
  return robust_sigma(std::move(rises)) / std::sqrt(2);
}

Trace trace_of(std::span<const float> samples, const Shape& shape, Count factor,
               std::shared_ptr<const KnownDelays> delays) {
  Trace trace{std::vector<float>(samples.size() / factor),
              shape.tsamp * static_cast<double>(factor),
              {shape.duration(), std::move(delays)}};
  const auto first = std::ranges::find_if(samples, [](float own) { return !std::isnan(own); });
  const double pivot = first == samples.end() ? 0 : *first;
  for (Count i = 0; i < std::ssize(trace.values); ++i) {
    WeightedMean part;
    for (const float sample : samples.subspan(i * factor, factor)) {
      if (!std::isnan(sample)) part.add(sample - pivot);
    }
    trace.values[i] = static_cast<float>(part.mean());
  }
  return trace;
}

Interval turns_in(const Trace& trace, const PulseTrain& train) {
  const double last = source_time(train.motion, trace.length(), trace.frame) / train.period;
  return {static_cast<Count>(std::ceil(-train.phase)),
          static_cast<Count>(std::ceil(last - train.phase))};
}

RunningSum::RunningSum(std::span<const float> values, bool repeat)
    : repeat_(repeat), size_(std::max<Count>(std::ssize(values), 1)) {
  constexpr float kMissing = NAN;
  if (values.empty()) values = {&kMissing, 1};
  const auto add = [](Part& part, float value) {
    if (!std::isnan(value)) part.add(value);
  };
  std::vector<Part> starts(ceil_div(size_, kSummedPiece) + 1);
  in_pieces(size_, kSummedPiece, [&](Interval piece) {
    Part own;
    for (Count i = piece.begin; i < piece.end; ++i) add(own, values[i]);
    starts[piece.begin / kSummedPiece + 1] = own;
  });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  sums_ = std::make_shared<Scratch<double>>(size_ + 1);
  if (starts.back().count < static_cast<double>(size_))
    counts_ = std::make_shared<Scratch<double>>(size_ + 1);
  const auto keep = [sums = sums_->data(), counts = counts_ ? counts_->data() : nullptr](
                        Count i, const Part& part) {
    sums[i] = part.sum;
    if (counts != nullptr) counts[i] = part.count;
  };
  keep(0, {});
  in_pieces(size_, kSummedPiece, [&](Interval piece) {
    Part own = starts[piece.begin / kSummedPiece];
    for (Count i = piece.begin; i < piece.end; ++i) {
      add(own, values[i]);
      keep(i + 1, own);
    }
  });
}

// Not the median, which is 0 in coarsely quantised data.
double robust_sigma(std::vector<double> values) {
  constexpr double kShare = 0.8;
  constexpr double kSigmasAtShare = 1.2816;
  std::erase_if(values, [](double own) { return std::isnan(own); });
  if (values.empty()) return NAN;
  const auto place =
      values.begin() + static_cast<Count>(kShare * static_cast<double>(values.size()));
  std::ranges::nth_element(values, place, {}, [](double own) { return std::abs(own); });
  return std::abs(*place) / kSigmasAtShare;
}

}  // namespace pleat::pulses
