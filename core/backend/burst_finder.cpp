#include "backend/burst_finder.hpp"

#include <algorithm>
#include <map>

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
  const auto is_fainter = [](const Boxcar& one, const Boxcar& other) {
    return std::tuple(one.snr, other.samples.begin, other.samples.end) <
           std::tuple(other.snr, one.samples.begin, one.samples.end);
  };
  std::ranges::make_heap(boxcars, is_fainter);
  std::map<Count, Count> begins;  // by end
  std::vector<BurstHit> hits;
  for (; !boxcars.empty() && std::ssize(hits) < kMostHitsInSeries; boxcars.pop_back()) {
    std::ranges::pop_heap(boxcars, is_fainter);
    const auto& [samples, snr] = boxcars.back();
    const auto next = begins.upper_bound(samples.begin);
    if (next != begins.end() && next->second < samples.end) continue;
    begins.emplace_hint(next, samples.end, samples.begin);
    hits.push_back({series, static_cast<double>(samples.begin + samples.end) / 2 * tsamp,
                    static_cast<float>(static_cast<double>(samples.size()) * tsamp), snr});
  }
  return hits;
}

}  // namespace pleat
