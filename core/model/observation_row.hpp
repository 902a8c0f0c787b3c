#pragma once

#include <string>

#include "base/numbers.hpp"

namespace pleat {

enum class ObservationStatus { started, done, partial, skipped };

constexpr const char* status_name(ObservationStatus status) {
  if (status == ObservationStatus::done) return "done";
  return status == ObservationStatus::partial ? "partial" : "skipped";
}

/// How one observation of a list has gone.
struct ObservationRow {
  Count index = 0;  // in the list
  std::string name;
  ObservationStatus status = ObservationStatus::started;
  std::string reason;  // why it, or the first of its files to be, was skipped
  Count candidates = 0;
  Count unflagged = 0;
  // Of the best candidate, if there is one.
  double period = 0;
  double dm = 0;
  double accel = 0;
  float snr = 0;
  std::string flags;
  // Of the best unflagged one. The period is 0 if there is none, or the row is from before these.
  double unflagged_period = 0;
  double unflagged_dm = 0;
  float unflagged_snr = 0;

  [[nodiscard]] bool has_results() const {
    return status == ObservationStatus::done || status == ObservationStatus::partial;
  }
};

}  // namespace pleat
