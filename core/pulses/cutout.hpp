#pragma once

#include <vector>

#include "base/numbers.hpp"

namespace pleat {

/// The data about one moment, along the sweep of one DM. Times are in seconds.
struct CutoutRequest {
  Count series = 0;
  double dm = 0;    // a recorded series has its own
  double time = 0;  // in the middle
  double step = 0;  // the longest coadd that will do

  static constexpr Count kCoadds = 1024;  // at most
  static constexpr Count kSubbands = 64;

  /// Samples in a coadd, which are a power of two, and the coadds among those of the whole data.
  struct Span {
    Count factor = 1;
    Interval coadds;
  };
  [[nodiscard]] Span span_in(Count samples, double tsamp) const;
};

struct Cutout {
  struct Row {
    std::vector<float> values;  // NaN where they are missing
    // A series has none of these.
    Bounds<double> lags;         // seconds for each pc/cm^3, of its first and last channel
    double lag = 0;              // their mean
    double rounding = 0;         // seconds by which whole samples left it late, on average
    Bounds<double> frequencies;  // MHz, its edges
    double least_variance = 0;   // that a coadd is taken to have, as lost data are filled with none
  };

  double dm = 0;
  double start = 0;       // seconds, in the highest channel
  double step = 0;        // seconds
  double tsamp = 0;       // of the samples that were coadded
  std::vector<Row> rows;  // from the highest frequency down

  [[nodiscard]] Count length() const { return std::ssize(rows.front().values); }
  /// Where a pulse lies in a channel of this lag, in coadds from the start.
  [[nodiscard]] double place(double time, double own_dm, double lag) const {
    return (time + (own_dm - dm) * lag - start) / step;
  }
  [[nodiscard]] double place(double time, double own_dm, const Row& row) const {
    return place(time + row.rounding, own_dm, row.lag);
  }
};

}  // namespace pleat
