#include "summary_json.hpp"

#include "results/summary.hpp"

namespace pleat::app {
namespace {

/// Null if there are no values. `counted` is the key for their number, if that means anything.
Json spread_json(const Extremes& spread, const char* counted = nullptr) {
  if (spread.count == 0) return {};
  Json json{{"min", spread.min}, {"max", spread.max}};
  if (counted != nullptr) json[counted] = spread.count;
  return json;
}

Json tally_json(const Tally& tally) {
  return {{"count", tally.count}, {"series", tally.series}};
}

Json orbits_json(const OrbitSpan& span) {
  if (span.size == 0) return {};
  return {{"period_min", span.period.min}, {"period_max", span.period.max}, {"x_max", span.size}};
}

Json coverage_json(const Coverage& coverage) {
  if (coverage.series == 0) return {};
  return {{"series", coverage.series},
          {"period", spread_json(coverage.periods)},
          {"dm", spread_json(coverage.dms, "count")},
          {"accel", spread_json(coverage.accels, "count")},
          {"jerk", spread_json(coverage.jerks)},
          {"orbit", orbits_json(coverage.orbits)},
          {"ducy", spread_json(coverage.ducys)}};
}

Json conditioning_json(const ConditionSummary& all) {
  if (all.series == 0) return {};
  return {{"series", all.series},
          {"outliers", tally_json(all.outliers)},
          {"runs", tally_json(all.runs)},
          {"steps", tally_json(all.steps)},
          {"pulses", tally_json(all.pulses)},
          {"knee", spread_json(all.knees, "series")},
          {"mains", spread_json(all.mains, "series")},
          {"skew", spread_json(all.skews, "series")}};
}

}  // namespace

Json summary_json(const Findings& findings) {
  return {{"searched", coverage_json(coverage_of(findings))},
          {"conditioning", conditioning_json(summary_of(findings.conditions))},
          {"suppressed_modes", findings.suppressed_modes}};
}

}  // namespace pleat::app
