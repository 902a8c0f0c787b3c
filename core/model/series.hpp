#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "base/numbers.hpp"
#include "model/motion.hpp"
#include "model/points.hpp"

namespace pleat {

/// All that a plan needs to know of a series.
struct Shape {
  Count samples = 0;
  double tsamp = 0;  // seconds

  [[nodiscard]] double duration() const { return static_cast<double>(samples) * tsamp; }
  friend bool operator==(const Shape&, const Shape&) = default;
  friend bool operator<(const Shape& a, const Shape& b) {
    return std::pair(a.samples, a.tsamp) < std::pair(b.samples, b.tsamp);
  }
};

enum class SampleType { int8, uint8, int16, uint16, float32, float64 };

/// The radio band that data were recorded in. Frequencies are in MHz.
struct Band {
  double lowest = 0;  // channel centres
  double highest = 0;
  double channel_width = 0;
  Count channels = 1;

  [[nodiscard]] double middle() const { return (lowest + highest) / 2; }
  [[nodiscard]] double width() const { return channel_width * static_cast<double>(channels); }
};

/// J2000, in degrees.
struct Position {
  double ra = 0;
  double dec = 0;

  friend bool operator==(const Position&, const Position&) = default;
};

/// The middle of an observation, as it is seen from the solar system's barycentre.
struct Dating {
  double epoch = 0;  // MJD, in TDB
  // The seconds that pass there, and in the orbit that an ephemeris gives, in one of the input's.
  double bary_rate = 1;
  double source_rate = 1;
  bool lacks_site = false;  // so the Earth's centre stands in for it; not stored
};

/// What a file says of its series, and where the samples lie.
struct SeriesHeader {
  std::string path;    // as the user named it
  std::string format;  // as docs/input.md names them
  std::string source;
  std::string telescope;
  std::optional<double> mjd;  // of the first sample
  std::optional<double> dm;   // pc/cm^3
  std::optional<bool> barycentric;
  std::optional<Position> position;
  std::optional<Band> band;
  double top_frequency = 0;  // MHz, that the times refer to, of a series that gives no whole band
  std::optional<Count> beam;
  bool is_from_spacecraft = false;
  bool is_geocentric = false;  // its times are those at the Earth's centre
  double start = 0;            // seconds on the file's own time axis, where the first sample starts
  Shape shape;                 // without trailing padding
  std::vector<Interval> padding;  // samples within `shape` that are not data
  double file_duration = 0;       // seconds, where only a part of the file is searched; else 0
  Count summed_ifs = 0;  // the first so many are added, where that had to be chosen; else 0

  std::string data_path;
  Count data_offset = 0;  // bytes
  SampleType type = SampleType::float32;
  /// For samples that are not a plain array in a file: fills them in, with NaN for those that are
  /// missing, and returns the offset that it took off them all. Any thread may call it.
  std::function<double(std::span<float>)> load;
  bool inverted = false;  // the samples are negated as they are read
  /// Points have these in place of samples. Their shape gives only their number and their span,
  /// unless they lie on a grid of their own.
  Sampling sampling;
  std::shared_ptr<const Points> points;

  // These are set when it is scheduled.
  std::string observation;  // a short name
  std::string site;         // as timing programs name where its times hold; empty if they cannot
  std::optional<Dating> dating;
  std::shared_ptr<const KnownDelays> delays;  // that are taken out; null for none
  bool has_known_delays = false;              // there are some, or were before it was stored
  Motion followed;                            // the acceleration and jerk that are most like them
  std::function<double(double)> clock;  // for points, in place of `delays`: a time less its delay

  [[nodiscard]] bool is_points() const { return sampling.points > 0; }
};

/// Where a series' values lie, so that single precision loses nothing to their offset or their
/// unit. Back ends work on (sample - pivot) * gain. Missing samples are NaN.
struct SampleScale {
  float pivot = 0;  // a typical sample
  float gain = 1;   // a power of two that brings the samples' range to about 1
  double zero = 0;  // the sample that stands for a recorded value of 0
  /// The standard deviation of the noise, with missing samples counted as having none. 0 to take
  /// that of the samples themselves.
  float noise = 0;
  float skew = 0;  // as in a Condition
  /// The share of the noise's variance that is left once lines are removed. Other frequencies have
  /// lost none, so the samples' own variance is divided by it.
  float unfiltered = 1;
};

}  // namespace pleat
