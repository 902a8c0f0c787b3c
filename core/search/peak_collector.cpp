#include "search/peak_collector.hpp"

#include <algorithm>

#include "base/log.hpp"
#include "base/maths/spans.hpp"
#include "search/inputs/schedule.hpp"

namespace pleat {
namespace {

/// As flagged data. The map shows the blocks that are mostly blank. Sizes are in spectra.
void count_blanks(std::span<const Interval> blanks, Count decimation, Count block, Count spectra,
                  Findings& findings) {
  FlagMap& map = findings.flag_map.value();
  FlagSummary& summary = findings.flagged.value();
  std::map<Count, Count> blanked;  // by block
  for (const Interval& blank : blanks) {
    for (Count first = blank.begin * decimation, end = 0; first < blank.end * decimation;
         first = end) {
      end = std::min(blank.end * decimation, (first / block + 1) * block);
      blanked[first / block] += end - first;
    }
  }
  for (const auto& [index, size] : blanked) {
    const std::span cells = std::span(map.cells).subspan(index * map.channels(), map.channels());
    const Count good = std::ranges::count(cells, 0);
    summary.share +=
        static_cast<double>(good * size) / static_cast<double>(map.channels() * spectra);
    if (good == 0 || 2 * size < std::min(block, spectra - index * block)) continue;
    std::ranges::fill(cells, 1);
    ++summary.flagged_blocks;
  }
}

constexpr Count kMostBurstHits = 1 << 18;

void keep_brightest(std::vector<BurstHit>& hits) {
  std::ranges::sort(hits, {}, [](const BurstHit& own) {
    return std::tuple(-own.snr, own.series, own.time, own.width);
  });
  hits.resize(std::min(std::ssize(hits), kMostBurstHits));
}

}  // namespace

PeakCollector::PeakCollector(const Observation& observation)
    : observation_(observation), failures_(observation.failures) {}

void PeakCollector::take(const TrialResult& result) {
  if (!result.failure.empty()) {
    const bool is_new = failures_.emplace(result.key.series, result.failure).second;
    if (is_new && observation_.inputs.size() > 1) log::warning("skipped: {}", result.failure);
    return;
  }
  searched_.emplace(result.key.series, result.key.range);
  if (result.condition)
    conditions_.try_emplace({result.key.series, result.key.range}, *result.condition);
  if (!result.found_lines.empty()) {
    found_lines_.insert(found_lines_.end(), result.found_lines.begin(), result.found_lines.end());
    found_lines_ = in_order_and_apart(std::move(found_lines_));
  }
  if (result.overview && (!best_ || result.standing() < *best_)) {
    best_ = result.standing();
    overview_ = {result.key.series, result.motion, *result.overview, result.noise};
  }
  if (result.key.motion == 0)
    burst_hits_.insert(burst_hits_.end(), result.burst_hits.begin(), result.burst_hits.end());
  if (std::ssize(burst_hits_) > 2 * kMostBurstHits) keep_brightest(burst_hits_);
  if (result.peaks.empty() && result.hits.empty()) return;
  results_.push_back(
      {.key = result.key, .motion = result.motion, .peaks = result.peaks, .hits = result.hits});
}

Findings PeakCollector::findings(bool is_shard) {
  Findings findings = empty_findings(observation_);
  std::vector<bool> is_searched(findings.inputs.size());
  for (const ScheduledGroup& group : observation_.groups) {
    for (const Count series : group.series) {
      if (failures_.contains(series) || !searched_.contains({series, key_of(group, 0).range}))
        continue;
      is_searched[series] = true;
      for (const SearchedRange& range : group.described) {
        findings.ranges.emplace_back(range).series = series;
      }
    }
  }
  if (!is_shard && findings.ranges.empty() && !failures_.empty()) refuse_failed(failures_);
  std::ranges::sort(findings.ranges, {}, [](const SearchedRange& range) {
    return std::pair(range.series, range.range);
  });
  for (std::size_t series = 0; series < is_searched.size(); ++series) {
    if (!is_searched[series]) findings.inputs[series].reset();
  }
  for (const auto& [series, reason] : failures_) {
    findings.skipped.push_back({observation_.file_of(series), reason});
  }

  for (const auto& [key, condition] : conditions_) {
    const bool is_first =
        findings.conditions.empty() || findings.conditions.back().series != key.first;
    if (is_first && is_searched[key.first]) findings.conditions.push_back({key.first, condition});
  }
  findings.found_lines = found_lines_;

  std::ranges::sort(results_, {}, &TrialResult::key);
  for (const TrialResult& result : std::exchange(results_, {})) {
    const Count series = result.key.series;
    if (!is_searched[series]) continue;
    for (const Peak& peak : result.peaks) findings.peaks.push_back({series, peak, result.motion});
    for (const Hit& hit : result.hits) findings.hits.push_back({series, hit, result.motion});
  }
  keep_brightest(burst_hits_);
  std::ranges::copy_if(burst_hits_, std::back_inserter(findings.burst_hits),
                       [&](const BurstHit& own) { return is_searched[own.series]; });
  if (best_ && is_searched[overview_.series]) findings.overview = std::move(overview_);
  return findings;
}

Findings empty_findings(const Observation& observation) {
  Findings findings{
      .inputs = observation.inputs, .lines = observation.lines, .ephemeris = observation.ephemeris};
  if (observation.is_filterbank()) {
    findings.channelised_files = observation.files;
    findings.presto_block = observation.spectra->header().presto_block;
  }
  return findings;
}

void describe_cleaning(const Residual& residual, Findings& findings) {
  const std::optional<Cleaning>& weights = residual.weights();
  if (!weights) return;
  const SpectraHeader& header = residual.observation().spectra->header();
  findings.flagged = weights->summary;
  findings.flag_map = {static_cast<double>(weights->block) * header.observation.shape.tsamp,
                       header.frequencies, weights->flagged};
  findings.suppressed_modes = residual.subtraction().modes();
  count_blanks(residual.subtraction().blanks, residual.observation().store_decimation(),
               weights->block, header.observation.shape.samples, findings);
}

}  // namespace pleat
