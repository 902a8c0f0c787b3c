#pragma once

#include "model/cleaning.hpp"
#include "model/spectra.hpp"
#include "model/subtraction.hpp"
#include "plan/dedispersion.hpp"

namespace pleat {

constexpr Count kMostCoaddBits = 10;

/// Sums of the store's rows over sub-bands and coadds of time, each row moved earlier by its delay.
/// They are in standard deviations of a cleaned sample.
struct SubbandSums {
  double dm = 0;
  Count subbands = 1;
  Count coadd_bits = 0;  // a coadd is 2^coadd_bits samples; at most kMostCoaddBits
  Count coadds = 0;      // from the first sample on
  Count first = 0;       // so many of those are left out; a fold takes all
};

/// Where one row of the store lies in one component.
struct ComponentPlace {
  Count first = 0;    // the sample of its series, counted from the start of its first coadd
  Count subband = 0;  // -1 for a row that gets nothing

  friend bool operator==(const ComponentPlace&, const ComponentPlace&) = default;
};

/// The store of cleaned spectra, as rows from the highest frequency down.
class StoreLayout {
 public:
  StoreLayout(const SpectraHeader& header, const Cleaning& cleaning, Count decimation);

  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] Count rows() const { return std::ssize(frequencies_); }
  [[nodiscard]] double frequency(Count row) const { return frequencies_[row]; }
  /// Seconds for each pc/cm^3.
  [[nodiscard]] double lag(Count row) const;
  /// In samples.
  [[nodiscard]] Count delay(Count row, double dm) const;
  /// The same, by row.
  [[nodiscard]] std::vector<std::int32_t> delays(double dm) const;
  /// Whether any of it is unflagged.
  [[nodiscard]] bool is_live(Count row) const { return live_[row]; }

  [[nodiscard]] Count subband_of(Count row, Count subbands) const {
    return row * subbands / rows();
  }
  [[nodiscard]] Interval rows_of(Count subband, Count subbands) const {
    return {ceil_div(subband * rows(), subbands), ceil_div((subband + 1) * rows(), subbands)};
  }
  /// By sub-band.
  [[nodiscard]] std::vector<double> live_rows(Count subbands) const;

  /// By row, then by component, for the store's sample `origin`.
  [[nodiscard]] std::vector<ComponentPlace> places(const Components& model, Count origin) const;
  /// For all the coadds that every row has.
  [[nodiscard]] SubbandSums sums(double dm, Count subbands, Count coadd_bits) const;

 private:
  Shape shape_;
  std::vector<double> frequencies_;  // MHz
  std::vector<bool> live_;
};

}  // namespace pleat
