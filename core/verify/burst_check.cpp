#include "verify/burst_check.hpp"

#include "backend/reference/ladder.hpp"

namespace pleat {
namespace {

constexpr float kCheckedSnr = 3;
constexpr Tolerance kLadderTolerance{5e-3, 1e-3};
constexpr Count kCheckedRows = 3;

}  // namespace

LadderOracle::LadderOracle(const Shape& shape, double widest, std::vector<float> samples,
                           const SampleScale& scale)
    : job_{.passes = ladder::passes_for(shape, widest), .snr_min = kCheckedSnr, .rows_at_once = 2},
      samples_(std::move(samples)),
      scale_(scale) {
  if (job_.passes.empty()) return;
  Count first = shape.samples / 7;
  for (Count width = 1; 64 * width < shape.samples;
       first += shape.samples / 23 + width, width *= 5) {
    for (float& sample : std::span(samples_).subspan(first, width))
      sample += 1 / (scale.gain * std::sqrt(static_cast<float>(width)));
  }
  reference::score_ladder(job_, samples_, scale_, [&](Count run, const Boxcar& own) {
    if (!(own.snr > kCheckedSnr - kLadderTolerance.at(kCheckedSnr))) return;
    boxcars_[{own.samples.begin, own.samples.end}] = {run, own.snr};
    best_[run] = std::max(best_[run], own.snr);
  });
}

void LadderOracle::validate(Backend& backend, const MachineSettings& variant,
                            Validation& validation) const {
  if (job_.passes.empty()) return;
  // The other rows are constant, and so have no hits.
  const auto bank = backend.make_bank(kCheckedRows, std::ssize(samples_));
  bank->clear(kCheckedRows);
  bank->put(kCheckedRows - 1, samples_);
  std::vector<SampleScale> scales(kCheckedRows);
  scales.back() = scale_;
  std::vector<std::vector<Boxcar>> found(kCheckedRows);
  backend.make_burst_finder(variant.opencl, nullptr)
      ->find(job_, *bank, scales,
             [&](Count row, std::vector<Boxcar> own) { found[row] = std::move(own); });
  if (!found[0].empty() || !found[1].empty()) validation.add_fault("a constant series has bursts");

  std::map<Count, float> unmatched = best_;
  for (const auto& [samples, snr] : found.back()) {
    ++validation.boxcars;
    const auto twin = boxcars_.find({samples.begin, samples.end});
    const auto run = twin != boxcars_.end() ? unmatched.extract(twin->second.run)
                                            : decltype(unmatched)::node_type();
    if (run && kLadderTolerance.share(twin->second.snr, snr) <= 1 &&
        kLadderTolerance.share(run.mapped(), snr) <= 1)
      continue;
    validation.add_fault(
        fmt::format("the reference has no best boxcar of S/N {:.3f} in samples {} to {}", snr,
                    samples.begin, samples.end));
  }
  for (const auto& [run, snr] : unmatched) {
    if (kLadderTolerance.share(kCheckedSnr, snr) > 1)
      validation.add_fault(fmt::format("a boxcar of S/N {:.3f} is missing in run {}", snr, run));
  }
}

}  // namespace pleat
