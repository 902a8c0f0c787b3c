#include "residual/store_cutouts.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/moments.hpp"

namespace pleat {
namespace {

constexpr double kLeastVariance = 0.7;  // of a cleaned sample, which should have 1

Cutout::Row row_of(const StoreLayout& layout, Interval channels, double channel_width, double dm) {
  WeightedMean lag;
  WeightedMean delay;
  for (Count row = channels.begin; row < channels.end; ++row) {
    const double weight = layout.is_live(row) ? 1 : 1e-9;
    lag.add(layout.lag(row), weight);
    delay.add(static_cast<double>(layout.delay(row, dm)), weight);
  }
  return {.lags = {layout.lag(channels.begin), layout.lag(channels.end - 1)},
          .lag = lag.mean(),
          .rounding = dm * lag.mean() - delay.mean() * layout.shape().tsamp,
          .frequencies = {layout.frequency(channels.end - 1) - channel_width / 2,
                          layout.frequency(channels.begin) + channel_width / 2}};
}

}  // namespace

std::vector<Cutout> cut_store(Dedisperser& store, const StoreLayout& layout,
                              const SeriesHeader& header, std::span<const CutoutRequest> requests) {
  const double channel_width = header.band.value().channel_width;
  const double tsamp = layout.shape().tsamp;
  const Count subbands = std::min(CutoutRequest::kSubbands, layout.rows());
  const std::vector<double> live = layout.live_rows(subbands);
  std::vector<Cutout> cutouts;
  std::vector<SubbandSums> sums;
  std::vector<Count> further_bits;  // by which the host coadds them
  for (const CutoutRequest& request : requests) {
    const auto [factor, coadds] = request.span_in(layout.sums(request.dm, 1, 0).coadds, tsamp);
    const double step = static_cast<double>(factor) * tsamp;
    Cutout& own = cutouts.emplace_back(
        Cutout{request.dm, static_cast<double>(coadds.begin) * step, step, tsamp});
    for (Count f = 0; f < subbands; ++f) {
      own.rows.push_back(row_of(layout, layout.rows_of(f, subbands), channel_width, request.dm));
      own.rows.back().values.resize(coadds.size());
      // A sample of the store is the mean of its spectra.
      own.rows.back().least_variance =
          kLeastVariance * live[f] * static_cast<double>(factor) * header.shape.tsamp / tsamp;
    }
    const Count bits = std::min<Count>(ceil_log2(factor), kMostCoaddBits);
    const Count further = further_bits.emplace_back(ceil_log2(factor) - bits);
    sums.push_back({request.dm, subbands, bits, coadds.end << further, coadds.begin << further});
  }

  store.read_subbands(sums, [&](Count i, Interval coadds, std::span<const float> rows) {
    const Count bits = further_bits[i];
    const Count first = coadds.begin - sums[i].first;
    for (Count f = 0; f < subbands; ++f) {
      float* values = cutouts[i].rows[f].values.data();
      for (Count j = 0; j < coadds.size(); ++j)
        values[(first + j) >> bits] += rows[f * coadds.size() + j];
    }
  });
  // The store has 0 where it is blank.
  for (Cutout& own : cutouts) {
    for (Cutout::Row& row : own.rows) std::ranges::replace(row.values, 0.0F, NAN);
  }
  return cutouts;
}

}  // namespace pleat
