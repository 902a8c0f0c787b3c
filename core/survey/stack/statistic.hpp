#pragma once

#include "base/numbers.hpp"

// Each epoch's evidence is minus the logarithm of the chance that noise does as well there. In
// noise the sum over n epochs then has a gamma distribution, whatever the epochs are like.
namespace pleat::stack {

/// The chances that a profile of so many bins gives to noise, as evidence_of() takes them.
constexpr double chances_in(Count bins) {
  return 0.3 * static_cast<double>(bins);
}

/// The logarithm of the chance that noise gives this sum or more.
double log_chance_of(double sum, Count epochs);
/// The sum that noise stays under in this share of cases.
double sum_at_share(double share, Count epochs);

/// The S/N that is as rare in a single profile of so many bins as that sum is.
double snr_of_sum(double sum, Count epochs, Count bins);
double sum_for_snr(double snr, Count epochs, Count bins);

}  // namespace pleat::stack
