#pragma once

// The one scale on which explanations of the data are compared: the natural logarithm of a ratio of
// likelihoods. docs/developers/evidence.md gives the method.

#include <algorithm>
#include <cmath>

namespace pleat {

/// By which a gain must pass its cost: odds of 20 to 1.
constexpr double kMargin = 3;

/// Of a component that has this S/N, over noise alone.
inline double gain_of(double snr) {
  return snr > 0 ? snr * snr / 2 : 0;
}

/// What the best of so many tries gains by chance.
inline double cost_of(double trials) {
  return std::log(std::max(trials, 1.0));
}

/// What is left of a gain once its trials and the margin are paid. Positive if it is shown.
inline double surplus(double gain, double trials = 1) {
  return gain - cost_of(trials) - kMargin;
}

inline bool is_shown(double gain, double trials = 1) {
  return surplus(gain, trials) > 0;
}

/// For what is decided afresh in each series, of which a search may have a thousand.
inline bool is_shown_in_series(double gain, double trials = 1) {
  return is_shown(gain, 1000 * trials);
}

/// The S/N from which the best of so many tries is shown.
inline double least_shown(double trials) {
  return std::sqrt(-2 * surplus(0, trials));
}

/// Of a variance that is `ratio` times the expected one, as `draws` Gaussian values measure it.
inline double gain_of_variance(double ratio, double draws) {
  return ratio > 1 ? draws / 2 * (ratio - 1 - std::log(ratio)) : 0;
}

/// The mean of `draws` squares that should be 1 on average, if it is shown to be more. Else 1.
inline double shown_variance(double squares, double draws) {
  return draws > 0 && is_shown(gain_of_variance(squares / draws, draws)) ? squares / draws : 1;
}

/// Of `hits` in `tries`, where each would be a hit by this `chance`.
inline double gain_of_hits(double hits, double tries, double chance) {
  if (!(hits > chance * tries)) return 0;
  const double misses = tries - hits;
  return hits * std::log(hits / (tries * chance)) +
         (misses > 0 ? misses * std::log(misses / (tries * (1 - chance))) : 0);
}

}  // namespace pleat
