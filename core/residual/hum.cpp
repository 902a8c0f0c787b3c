#include "residual/hum.hpp"

#include "backend/conditioner.hpp"
#include "backend/series_bank.hpp"

namespace pleat {

std::shared_future<std::vector<Mains>> find_hum(const Residual& loaded) {
  const ScopedSpan span(loaded.machine().timeline, "condition");
  const StoreLayout layout = loaded.layout();
  const double tsamp = layout.shape().tsamp;
  Count bits = 0;
  while (bits < kMostCoaddBits &&
         std::ldexp(tsamp, static_cast<int>(bits) + 1) * kLeastCoaddRate < 1 &&
         (layout.shape().samples >> bits) > 8192)
    ++bits;
  std::vector<float> samples;
  loaded.sum(layout.sums(0, 1, bits), [&](Count, Interval, std::span<const float> row) {
    samples.insert(samples.end(), row.begin(), row.end());
  });
  const Conditioning what{.shape = {std::ssize(samples), std::ldexp(tsamp, static_cast<int>(bits))},
                          .mends = true,
                          .finds_mains = true,
                          .removes_mains = false};
  return std::async(std::launch::async, [what, samples = std::move(samples)]() mutable {
    HostBank bank(samples, std::ssize(samples));
    const SampleScale scale;
    return Conditioner(nullptr, what, 1, 1, nullptr).apply(bank, {&scale, 1}).front().mains;
  });
}

}  // namespace pleat
