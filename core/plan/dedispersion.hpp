#pragma once

#include <span>
#include <vector>

#include "model/settings.hpp"
#include "model/spectra.hpp"

// Cleaned spectra are averaged in time and kept in a store with a row for each channel, highest
// frequency first. Series are summed from it in two levels: channels into sub-bands, which
// neighbouring DMs share, and sub-bands into series. docs/developers/planning.md has the budget
// that keeps the loss of S/N under 2%.
namespace pleat {

/// The most S/N that delays and decimation may cost the narrowest pulse, against brute force.
constexpr double kMostDedispersionLoss = 0.02;

/// Cleaned samples are held to this many standard deviations, so that the store fits 16 bits.
constexpr float kClipSigmas = 32;

/// Samples by which a sub-band may be longer than the series that it serves.
constexpr Count kMostHalo = 8192;

/// The store's counts for one standard deviation. The sum over all channels fits 32 bits.
float store_unit(Count channels);

/// The stored channel for each row.
std::vector<Count> channels_by_row(const SpectraHeader& header);

/// The spectra that are left once the sweep at `dm` is taken off the end. May be negative.
Count spectra_left(const SpectraHeader& header, double dm);

/// One row of a sum, moved earlier by so many samples of the series.
struct SumTerm {
  std::int32_t row = 0;
  std::int32_t delay = 0;

  friend auto operator<=>(const SumTerm&, const SumTerm&) = default;
};

/// Sums that read nearly the same samples, and so are best made together.
struct SumFamily {
  Count size = 0;  // terms in each sum
  std::vector<SumTerm> terms;
  std::vector<Count> targets;  // the row that each sum makes

  [[nodiscard]] std::span<const SumTerm> terms_of(Count sum) const {
    return std::span(terms).subspan(sum * size, size);
  }
};

/// How some DMs are summed into consecutive rows of a bank. Everything is rounded to 16 bits but
/// the series:
///   a channel's sample = the sum of `factor` of the store's, times the row's gain
///   a sub-band's       = the sum of its terms, times the sub-bands' gain
///   a series'          = the sum of its terms, times the series' gain
struct Summation {
  std::vector<SumFamily> of_channels;
  std::vector<SumFamily> of_subbands;
  Count subband_rows = 0;
  Count halo = 0;  // the longest delay of a sub-band
};

class DedispersionPlan {
 public:
  struct Request {
    std::vector<double> dms;  // rising
    double resolution = 0;    // seconds: the narrowest pulse that must keep its S/N
    Count store_decimation = 1;
    Count factor = 1;  // samples of the store in each of the series
    std::optional<Count> subbands;
    double spectral_index = 0;  // channels are weighted by their frequency to this power
  };
  DedispersionPlan(const SpectraHeader& header, Request request);

  /// For when only every `stride`-th DM is made, so that a source is seldom near one. Those share
  /// sub-bands more widely, which errs by about a quarter as much as lying halfway between two.
  /// Absent if that saves nothing.
  [[nodiscard]] std::optional<DedispersionPlan> rough(Count stride) const;

  [[nodiscard]] const Request& request() const { return request_; }
  [[nodiscard]] Count decimation() const { return request_.store_decimation * request_.factor; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  /// Samples of the store, beyond its own, that a sample of a series may depend on.
  [[nodiscard]] Count reach() const { return reach_; }
  /// For each sample of a series, on average.
  [[nodiscard]] double additions() const;

  /// By row; the greatest is 1.
  [[nodiscard]] const std::vector<double>& weights() const { return weights_; }
  /// Empty if the store's samples are summed as they are.
  [[nodiscard]] std::vector<float> row_gains() const;
  [[nodiscard]] float subband_gain() const;
  /// It leaves the noise with a variance of about 1.
  [[nodiscard]] float series_gain() const;
  /// The standard deviation that all rounding adds to a series.
  [[nodiscard]] double rounding() const;

  /// `dms` are rising indices. What a DM's series holds does not depend on the others chosen.
  /// Sub-bands start up to `most_lead` samples early, so that those of different DMs read the same
  /// samples. That is at most half of kMostHalo.
  [[nodiscard]] Summation summation(std::span<const Count> dms, Count most_lead) const;
  /// In spectra, by row: the delays that a DM's sums come to.
  [[nodiscard]] std::vector<Count> applied_delays(Count dm) const;
  /// The share of S/N that those delays, and decimation, cost the narrowest pulse.
  [[nodiscard]] double loss(Count dm) const;

 private:
  struct Subband {
    Interval rows;
    double lag = 0;  // the mean of theirs
  };
  /// DMs that share sub-bands, which are summed at the nominal DM. With two phases each is summed
  /// twice, half a sample apart, so that rounding its delay costs a quarter as much.
  struct DmGroup {
    Interval dms;
    double nominal = 0;
    Count phases = 1;
  };
  /// Which copy of a sub-band a DM takes, and how much later than the nominal DM, in samples.
  struct Shift {
    Count phase = 0;
    Count samples = 0;
  };

  void cut_band(Count parts);
  void group_dms(bool is_exact);
  void find_reach();
  [[nodiscard]] double widest_span() const;
  [[nodiscard]] DmGroup widest_group(Count first) const;
  [[nodiscard]] DmGroup group_of(Interval dms, Count phases) const;
  [[nodiscard]] const DmGroup& group_with(Count dm) const;
  [[nodiscard]] double cost(const DmGroup& group) const;
  [[nodiscard]] double pulse_variance(double dm) const;
  [[nodiscard]] Count delay(const DmGroup& group, Count row, const Shift& shift) const;
  [[nodiscard]] Shift shift(const DmGroup& group, Count dm, const Subband& subband) const;
  [[nodiscard]] double loss(const DmGroup& group, Count dm) const;
  void add_group(const DmGroup& group, std::span<const Count> dms, Count target, Count most_lead,
                 Summation& summation) const;

  Request request_;
  Band band_;
  Shape shape_;
  std::vector<double> lags_;  // by row: samples of the series for each pc/cm^3
  std::vector<double> weights_;
  double power_ = 0;  // the sum of their squares
  std::vector<Subband> subbands_;
  double lag_variance_ = 0;  // within the sub-bands
  Count most_rows_ = 0;      // of a sub-band
  std::vector<DmGroup> groups_;
  Count reach_ = 0;
};

}  // namespace pleat
