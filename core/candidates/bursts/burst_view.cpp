#include "candidates/bursts/burst_view.hpp"

#include <algorithm>
#include <cmath>

namespace pleat::bursts {
namespace {

constexpr double kBinsInWidth = 3;
constexpr double kSweptWidths = 16;  // across the band, at the first and the last DM

/// Appends a row of the view. A bin is `factor` coadds, and holds the S/N of `span` about it.
void add_view_row(const MatchedFilter& filter, const SweptPulse& pulse, Count factor, Count span,
                  std::vector<float>& rows) {
  const std::vector<float> trace = filter.trace(pulse, BurstView::kBins / 2 * factor + span);
  double variance = 0;
  for (Count row = pulse.rows.begin; row < pulse.rows.end; ++row) variance += filter.variance(row);
  const double gain = variance > 0 ? 1 / std::sqrt(variance * static_cast<double>(span)) : 0;
  for (Count bin = 0; bin < BurstView::kBins; ++bin) {
    double sum = 0;
    for (const float value : std::span(trace).subspan(bin * factor + (factor + span) / 2, span))
      sum += std::isnan(value) ? 0 : value;
    rows.push_back(static_cast<float>(gain * sum));
  }
}

}  // namespace

void draw_view(const MatchedFilter& filter, const SweptPulse& pulse, Burst& burst) {
  const Cutout& cutout = filter.cutout();
  const double width = pulse.width / cutout.step;
  const Count factor = std::max<Count>(1, std::llround(width / kBinsInWidth));
  burst.view_step = static_cast<double>(factor) * cutout.step;
  add_view_row(filter, pulse, factor, factor, burst.view.profile);
  const Count rows = std::ssize(cutout.rows);
  if (rows == 1) return;

  const double lag = filter.lags_of(pulse.rows).first;
  const double sweep = cutout.rows.back().lags.max;
  const double lit = cutout.rows[pulse.rows.end - 1].lag - cutout.rows[pulse.rows.begin].lag;
  constexpr Count kMiddle = BurstView::kRows / 2;
  burst.view_dm_step =
      kSweptWidths / kMiddle * kBinsInWidth * burst.view_step / std::max(lit, sweep / 4);
  for (Count i = 0; i < BurstView::kRows; ++i) {
    // With few channels, neighbouring rows show the same one.
    const Count end = rows - i * rows / BurstView::kRows;
    const Count begin = std::min(end - 1, rows - (i + 1) * rows / BurstView::kRows);
    add_view_row(filter, {pulse.time, pulse.dm, pulse.width, {begin, end}}, factor, factor,
                 burst.view.spectrum);
    const double more = static_cast<double>(i - kMiddle) * burst.view_dm_step;
    add_view_row(filter, {pulse.time - more * lag, pulse.dm + more, pulse.width, pulse.rows},
                 factor, std::max<Count>(1, std::llround(1.2 * width)), burst.view.dm_time);
  }
}

}  // namespace pleat::bursts
