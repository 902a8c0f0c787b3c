#include "backend/burst_finder.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace pleat {

Count LadderJob::row_bytes() const {
  Count coadds = 0;
  for (const ladder::Pass& pass : passes) coadds += pass.runs();
  return bytes_of<float>(coadds);
}

void HostBurstFinder::find(const LadderJob& job, const SeriesBank& bank,
                           std::span<const SampleScale> scales, const BoxcarSink& sink) {
  const ScopedSpan span(job.timeline, "find bursts");
  const auto& rows = dynamic_cast<const HostBank&>(bank);
  parallel_for(std::ssize(scales), static_cast<int>(std::min<Count>(job.threads, job.rows_at_once)),
               [&](Count row, int) { sink(row, climb_(job, rows.at(row), scales[row])); });
}

std::vector<BurstHit> brightest_hits(std::vector<Boxcar> boxcars, Count series, double tsamp) {
  constexpr Count kSharper = 8;
  const auto is_fainter = [](const Boxcar& one, const Boxcar& other) {
    return std::tuple(one.snr, other.samples.begin, other.samples.end) <
           std::tuple(other.snr, one.samples.begin, one.samples.end);
  };
  std::ranges::make_heap(boxcars, is_fainter);
  std::vector<Interval> kept;
  std::vector<BurstHit> hits;
  for (; !boxcars.empty() && std::ssize(hits) < kMostHitsInSeries; boxcars.pop_back()) {
    std::ranges::pop_heap(boxcars, is_fainter);
    const Interval samples = boxcars.back().samples;
    const float snr = boxcars.back().snr;
    const auto is_same = [&](const Interval& other) {
      return other.begin < samples.end && samples.begin < other.end &&
             other.size() <= kSharper * samples.size();
    };
    if (std::ranges::any_of(kept, is_same)) continue;
    kept.push_back(samples);
    hits.push_back({series, static_cast<double>(samples.begin + samples.end) / 2 * tsamp,
                    static_cast<float>(static_cast<double>(samples.size()) * tsamp), snr});
  }
  return hits;
}

}  // namespace pleat
