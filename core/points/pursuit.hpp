#pragma once

#include <functional>

#include "points/fitting.hpp"

namespace pleat::points {

/// A template that explains the data best, once the sources before it are subtracted.
struct Source {
  Template model;
  Data data;  // that it was fitted to
  /// The noise near its frequency, over what the likelihood takes it to be.
  double variance = 1;
  double log_false_alarm = 0;
  /// Other templates of the same signal, best first: its aliases, and multiples of its period.
  std::vector<Template> rivals;

  [[nodiscard]] bool is_found() const { return log_false_alarm < std::log(kLikelyChanceInPoints); }
  [[nodiscard]] double snr(const Template& own) const { return own.snr / std::sqrt(variance); }
};

struct Hunt {
  Freedom freedom;
  std::vector<Bounds<double>> periods;  // seconds, that were asked for
  double motions = 1;                   // that were tried

  [[nodiscard]] bool wants(const Template& model, const Window& window) const;
};

/// How many peaks of a scan are worth a fit. With more points, a fit costs more and a scan errs
/// less.
Count nominees_for(const Likelihood& data);

using Nominate = std::function<std::vector<Nominee>(const Likelihood&, Count round)>;

/// Fits the nominees, subtracts the best, and asks for more, until the best is within chance. That
/// one is given only if nothing that was asked for is found.
std::vector<Source> pursue(Data data, const Hunt& hunt, const Nominate& nominate);

/// Each source was fitted with the fainter ones in its noise. This fits it to `data` less them all.
void refit_together(std::span<Source> sources, const Data& data, const Freedom& freedom);

/// The best at these nominees, with no rivals. Its false-alarm chance is for so many frequencies.
Source fit_source(const Data& data, const Freedom& freedom, std::span<const Nominee> nominees,
                  double frequencies);

}  // namespace pleat::points
