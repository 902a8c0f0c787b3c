#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "model/cleaning.hpp"

// How far cells and channels stand out, in standard deviations. docs/developers/flagging.md has the
// rules.
namespace pleat {

constexpr double kMedianError = 1.2533;  // the standard error of a median over that of a mean
/// The score that counts as a pulse, when looking for regular ones.
constexpr double kPulseScore = 4;
/// The least standard deviation that is assumed for the channels' colours. No other test is as
/// keen.
constexpr double kLeastColourSpread = 0.01;

/// The middle of some values and their standard deviation, unmoved by outliers and NaN.
struct Spread {
  double centre = 0;
  double sigma = 0;
};
Spread spread_of(std::vector<double> values);

/// From each value to the next.
std::vector<double> rises_of(std::span<const double> values);

/// The slow drift of a channel's means, carried straight across those that are NaN.
std::vector<double> baseline_of(std::span<const double> means);

/// What is typical of one channel. NaN where there is too little to tell.
struct ChannelTraits {
  double variance = 0;
  double colour = 0;        // log of the runs' variance over that of white noise
  double colour_error = 0;  // its standard error
  double wander = 0;        // log of the rises between cells' means over those of white noise
  double wander_error = 0;
  bool pulses = false;  // its outliers come at regular intervals
  double loudness = 0;  // log of its variance over that of its quiet stretches, if it has any
};

/// NaN where there is too little to tell.
struct CellScore {
  float worst = NAN;      // of its mean, its variance and its runs' variance
  float in_runs = NAN;    // signed
  bool is_brief = false;  // it shows more in a variance than in the mean
};

/// Whether most gaps between groups of high scores are the same, to within a block.
bool has_regular_pulses(std::span<const double> scores);

/// Scores the cells of one channel against each other. Cells with a count of 0 take no part.
ChannelTraits score_cells(std::span<const CellStatistics> cells, std::span<CellScore> scores);

/// Scores channels against each other. Those whose variance is NaN take no part.
std::vector<double> score_channels(std::span<const ChannelTraits> channels);

}  // namespace pleat
