#pragma once

#include <array>

#include "model/series.hpp"

namespace pleat {

struct KeplerOrbit {
  double period = 0;  // seconds; 0 for none
  double size = 0;    // light-seconds: the semi-major axis, projected on the line of sight
  double eccentricity = 0;
  double periastron = 0;  // its longitude, in radians
  double epoch = 0;       // MJD of a periastron
  // Changes in each second.
  double period_rate = 0;
  double size_rate = 0;
  double periastron_rate = 0;
  double gamma = 0;  // seconds: the size of the Einstein delay
};

constexpr double kMilliarcsecondInYear = 1 / (3.6e6 * 365.25);  // degrees a day

/// What pleat takes from a .par file. Times are in TDB.
struct TimingModel {
  std::string name;
  std::optional<Position> position;  // at the epoch
  Position drift;                    // of its two angles, in degrees a day
  std::optional<double> dm;
  double epoch = 0;  // MJD
  // The spin frequency in Hz, which is 0 if there is none, and its derivatives.
  double f0 = 0;
  double f1 = 0;
  double f2 = 0;
  double f3 = 0;
  KeplerOrbit orbit;
  /// Its times are those of the data that pleat found it in, which could not be barycentred.
  bool is_local = false;
};

/// At which data that have no date are taken to start.
constexpr double kUndatedMjd = 50000;

// How the comments start that mark a .par file as local.
constexpr std::string_view kUndatedRemark = "The data have no date";
constexpr std::string_view kLocalRemark = "These values are in the frame of the data";

/// A place on the Earth.
struct Site {
  std::array<double, 3> place{};  // metres, in the ITRF
  double dish = 0;                // its diameter in metres; 0 for an array, or if it is not known
  std::string code;               // that tempo2 and PINT both know it by; may be empty
};

// The codes of two places that are no observatory.
constexpr std::string_view kBarycentreCode = "@";
constexpr std::string_view kGeocentreCode = "coe";

/// For other periods than the model's own.
inline TimingModel without_spin(TimingModel model) {
  model.f0 = model.f1 = model.f2 = model.f3 = 0;
  return model;
}

}  // namespace pleat
