#pragma once

#include <span>

namespace pleat {

/// What a model that was not chosen gives for a measured value.
struct RivalValue {
  double offset = 0;  // from the chosen model's
  double odds = 0;    // in its favour, against the chosen model
};

/// How far from the chosen model's value the truth lies 68% of the time, if each model has the same
/// `error`. A variance would be ruled by rivals that are far off and unlikely.
double error_among(std::span<const RivalValue> rivals, double error);

}  // namespace pleat
