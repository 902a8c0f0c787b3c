#pragma once

#include "model/findings.hpp"

// What a search covered and what conditioning did, over all its series.
namespace pleat {

/// How many values there were, and their least and greatest.
struct Extremes {
  Count count = 0;
  double min = 0;
  double max = 0;

  void add(double value);
};

struct Coverage {
  Count series = 0;  // 0 if nothing was searched
  Extremes periods;  // seconds; of the ends of the ranges
  Extremes dms;      // each counted once
  Extremes accels;   // m/s^2, counting those of the range that has most; none if all were at rest
  Extremes jerks;    // m/s^3; none if all were 0
  OrbitSpan orbits;  // of size 0 for none
  Extremes ducys;    // turns; none for results that do not say
};

Coverage coverage_of(const Findings& findings);

/// Such as "periods of 0.1 to 27.3 s, DM 12.5 and boxcars of 0.1 to 50% of a turn".
std::string coverage_text(const Coverage& coverage);

/// Such as "of 0.064 ms to 3.1 s". Empty if there was no such search.
std::string burst_search_text(const Findings& findings);

/// Things of one kind, and how many series had any.
struct Tally {
  Count count = 0;
  Count series = 0;
};

/// Each spread is of the series whose value is not 0.
struct ConditionSummary {
  Count series = 0;  // that were conditioned
  Count mended_series = 0;
  Tally outliers;
  Tally runs;
  Tally steps;
  Tally pulses;
  Extremes knees;  // Hz
  Extremes mains;  // Hz
  Extremes skews;
};

ConditionSummary summary_of(const std::vector<SeriesCondition>& conditions);

/// Such as "mended 3 outliers; whitened red noise below 0.4 Hz". Empty if nothing was done.
std::string condition_text(const ConditionSummary& all);

/// A line for each of those texts, unless it has nothing to say.
void log_summary(const Findings& findings);

}  // namespace pleat
