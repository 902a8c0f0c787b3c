#pragma once

#include "pulses/pulse_meter.hpp"

namespace pleat::pulses {

/// The share of a source that its model may miss, or of another that it may take in.
constexpr double kModelError = 0.3;
constexpr Count kModelSubbands = 64;  // of a source in a filterbank

/// A candidate's pulses in its own trace. The train's DM is the trace's.
struct TracedSource {
  struct BandShare {
    double delay_per_dm = 0;  // seconds
    double share = 0;         // of the signal
    double frequency = 0;     // MHz
  };

  Trace trace;
  PulseTrain train;
  std::vector<BandShare> band;  // by frequency; empty if the band is not known
  Count file = 0;               // traces of one file are in one unit
  bool was_subtracted = false;  // from the data of the other traces
  /// Whether its model has each turn's own pulse. Else it is the mean profile, which takes in less
  /// of other sources.
  bool varies = true;
  /// Of the mean profile, through the observation, as in an eclipse. Empty if it is steady.
  std::vector<double> envelope;
  std::optional<RunningSum> model;
  double model_step = 0;  // seconds

  /// Unless it has one. It is otherwise made when the source is accepted.
  void make_model();
  /// The model's height under a filter, at a time in seconds.
  [[nodiscard]] double height_at(const PulseFilter& filter, double time) const;
};

/// How a candidate fares without the sources.
struct Remainder {
  double share = 1;           // of its S/N
  double error = 0;           // that leaving out some of its turns adds to the S/N
  bool is_exact = true;       // no source had to be carried over from another file
  double with_all_turns = 1;  // the share without those that are in the data; it has no error
};

/// The sources that have been accepted so far, as models that can be taken out of any trace.
class AcceptedSources {
 public:
  explicit AcceptedSources(int threads) : threads_(threads) {}

  void add(TracedSource source);
  [[nodiscard]] bool empty() const { return sources_.empty(); }
  [[nodiscard]] Remainder remainder(const TracedSource& candidate, const PulseMeter& meter) const;

 private:
  struct Source {
    TracedSource seen;  // with its model, and without its values
    double noise;       // in a second
  };
  /// What the source gives under the candidate's filter at these times. The candidate's `noise`
  /// counts only if that is of another file.
  static std::vector<double> heights_of(const Source& source, const TracedSource& candidate,
                                        double noise, const PulseFilter& filter,
                                        std::span<const double> times);

  int threads_;
  std::vector<Source> sources_;
  Count coadds_ = 0;
};

}  // namespace pleat::pulses
