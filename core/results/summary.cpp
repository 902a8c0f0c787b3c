#include "results/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"

namespace pleat {
namespace summary {
namespace {

/// To so many significant digits, but without an exponent where 1200 will do.
std::string number_text(double value, int digits) {
  const double shortened = parse_number(fmt::format("{:.{}g}", value, digits)).value_or(value);
  return fmt::format("{:.9g}", shortened);
}

/// One value, if both ends read the same.
std::string span_text(const Extremes& spread, int digits) {
  const std::string min = number_text(spread.min, digits);
  const std::string max = number_text(spread.max, digits);
  return min == max ? min : fmt::format("{} to {}", min, max);
}

std::string counted(Count count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// As "a, b and c". There is at least one part.
std::string listed(const std::vector<std::string>& parts) {
  if (parts.size() == 1) return parts.front();
  return fmt::format("{} and {}", fmt::join(parts.begin(), parts.end() - 1, ", "), parts.back());
}

void add_to(Tally& tally, Count count) {
  tally.count += count;
  if (count > 0) ++tally.series;
}

std::string mended_text(const ConditionSummary& all) {
  std::vector<std::string> kinds;
  if (all.outliers.series > 0) kinds.push_back(counted(all.outliers.count, "outlier"));
  if (all.runs.series > 0) kinds.push_back(counted(all.runs.count, "constant run"));
  if (all.steps.series > 0) kinds.push_back(counted(all.steps.count, "step"));
  return kinds.empty() ? "" : listed(kinds);
}

}  // namespace
}  // namespace summary

void Extremes::add(double value) {
  min = count > 0 ? std::min(min, value) : value;
  max = count > 0 ? std::max(max, value) : value;
  ++count;
}

Coverage coverage_of(const Findings& findings) {
  Coverage coverage;
  std::set<Count> series;
  std::set<double> dms;
  Count most_accels = 0;
  for (const SearchedRange& range : findings.ranges) {
    series.insert(range.series);
    if (const std::optional<double>& dm = findings.header(range.series).dm) dms.insert(*dm);
    coverage.periods.add(range.period_min);
    coverage.periods.add(range.period_max);
    if (range.ducy_max > 0) {
      coverage.ducys.add(range.ducy_min);
      coverage.ducys.add(range.ducy_max);
    }
    coverage.accels.add(range.accel_min);
    coverage.accels.add(range.accel_max);
    if (range.jerk_min != 0 || range.jerk_max != 0) {
      coverage.jerks.add(range.jerk_min);
      coverage.jerks.add(range.jerk_max);
    }
    coverage.orbits = {{range.orbit_min, range.orbit_max}, range.orbit_size};
    most_accels = std::max(most_accels, range.accels);
  }
  coverage.series = std::ssize(series);
  for (const double dm : dms) coverage.dms.add(dm);
  coverage.accels.count = coverage.accels.min != 0 || coverage.accels.max != 0 ? most_accels : 0;
  return coverage;
}

std::string coverage_text(const Coverage& coverage) {
  using summary::span_text;
  if (coverage.series == 0) return "";
  std::vector<std::string> parts{fmt::format("periods of {} s", span_text(coverage.periods, 5))};
  if (const Extremes& dms = coverage.dms; dms.count > 0) {
    parts.push_back((dms.count > 1 ? fmt::format("{} DMs of ", dms.count) : "DM ") +
                    span_text(dms, 6));
  }
  if (const Extremes& accels = coverage.accels; accels.count > 0) {
    parts.push_back(fmt::format("{} of {} m/s^2",
                                accels.count > 1 ? "accelerations" : "an acceleration",
                                span_text(accels, 4)));
  }
  if (coverage.jerks.count > 0)
    parts.push_back(fmt::format("jerks of {} m/s^3", span_text(coverage.jerks, 4)));
  if (const auto& [period, size] = coverage.orbits; size > 0) {
    parts.push_back(fmt::format("orbits of {} s and up to {:g} light-seconds",
                                span_text({2, period.min, period.max}, 6), size));
  }
  if (const Extremes& ducys = coverage.ducys; ducys.count > 0) {
    parts.push_back(fmt::format("boxcars of {}% of a turn",
                                span_text({ducys.count, 100 * ducys.min, 100 * ducys.max}, 2)));
  }
  return summary::listed(parts);
}

std::string burst_search_text(const Findings& findings) {
  if (!findings.burst_search || findings.kind != FindingsOf::search) return "";
  const auto [min, max] = findings.burst_search->widths;
  return fmt::format("of {} ms to {} s", summary::number_text(1e3 * min, 3),
                     summary::number_text(max, 2));
}

ConditionSummary summary_of(const std::vector<SeriesCondition>& conditions) {
  ConditionSummary all{.series = std::ssize(conditions)};
  for (const SeriesCondition& row : conditions) {
    const Condition& one = row.condition;
    summary::add_to(all.outliers, one.outliers);
    summary::add_to(all.runs, one.runs);
    summary::add_to(all.steps, one.steps);
    summary::add_to(all.pulses, one.pulses);
    if (one.outliers > 0 || one.runs > 0 || one.steps > 0) ++all.mended_series;
    if (one.knee != 0) all.knees.add(one.knee);
    if (one.mains != 0) all.mains.add(one.mains);
    if (one.skew != 0) all.skews.add(one.skew);
  }
  return all;
}

std::string condition_text(const ConditionSummary& all) {
  using summary::span_text;
  std::vector<std::string> deeds;
  const auto note = [&](Count series, std::string deed) {
    if (series == 0) return;
    if (all.series > 1) {
      deed += series == all.series ? " in all" : fmt::format(" in {}", series);
      if (deeds.empty()) {
        deed += fmt::format("{} {} series", series == all.series ? "" : " of", all.series);
      }
    }
    deeds.push_back(std::move(deed));
  };
  note(all.mended_series, "mended " + summary::mended_text(all));
  note(all.pulses.series, "kept " + summary::counted(all.pulses.count, "repeating pulse"));
  note(all.knees.count, fmt::format("whitened red noise below {} Hz", span_text(all.knees, 2)));
  note(all.mains.count, fmt::format("removed mains at {} Hz", span_text(all.mains, 3)));
  note(all.skews.count, "allowed for skewed noise");
  return fmt::format("{}", fmt::join(deeds, "; "));
}

void log_summary(const Findings& findings) {
  if (!findings.ranges.empty()) log::info("searched {}", coverage_text(coverage_of(findings)));
  if (const std::string widths = burst_search_text(findings); !widths.empty())
    log::info("searched for bursts {}", widths);
  const std::string done = condition_text(summary_of(findings.conditions));
  if (!done.empty()) log::info("{}", done);
}

}  // namespace pleat
