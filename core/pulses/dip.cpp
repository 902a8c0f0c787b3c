#include "pulses/dip.hpp"

#include <array>
#include <cmath>

namespace pleat::pulses {
namespace {

// From a dip's middle, in widths at half its depth.
constexpr double kSidesFrom = 1.2;
constexpr double kSidesTo = 3;

constexpr Count kDipBins = 120;
constexpr double kMostDips = 1 << 14;

}  // namespace

void measure_dip(const Recording& recorded, double tsamp, const PulseTrain& train,
                 const Frame& frame, Refinement& refined) {
  const RunningSum sums(recorded.samples);
  const double width = std::max(train.ducy * train.period / tsamp, 1.0);
  const double near = std::min(kSidesFrom * width, 0.35 * train.period / tsamp);
  const double far = std::min(kSidesTo * width, 0.5 * train.period / tsamp);
  const double step = 2 * near / kDipBins;
  const auto length = static_cast<double>(recorded.samples.size());
  const double usual = sums.between(0, length).mean();

  std::array<RunningSum::Part, kDipBins> bins{};
  const double turns = length * tsamp / train.period;
  const auto stride = static_cast<Count>(std::ceil(turns / kMostDips));
  for (Count turn = -1; turn <= static_cast<Count>(turns) + 1; turn += stride) {
    const double middle = arrival(train, static_cast<double>(turn), frame) / tsamp;
    const RunningSum::Part before = sums.between(middle - far, middle - near);
    const RunningSum::Part after = sums.between(middle + near, middle + far);
    const double level = std::min(before.count, after.count) >= 1
                             ? (before.mean() + after.mean()) / 2
                         : (before + after).count >= 1 ? (before + after).mean()
                                                       : usual;
    for (Count bin = 0; bin < kDipBins; ++bin) {
      const double from = middle - near + static_cast<double>(bin) * step;
      const RunningSum::Part own = sums.between(from, from + step);
      bins[bin] = bins[bin] + RunningSum::Part{own.sum - own.count * level, own.count};
    }
  }

  double best = 0;
  for (Count first = 0; first < kDipBins; ++first) {
    RunningSum::Part box;
    for (Count last = first; last < kDipBins; ++last) {
      box = box + bins[last];
      const double samples = static_cast<double>(last - first + 1) * step;
      if (samples < 1 || !(box.count >= 1 && box.sum > best * std::sqrt(box.count))) continue;
      best = box.sum / std::sqrt(box.count);
      refined.duration = samples * tsamp;
      refined.depth = recorded.level > box.mean() / 2 ? box.mean() / recorded.level : NAN;
    }
  }
}

}  // namespace pleat::pulses
