#pragma once

#include "search/budget.hpp"
#include "survey/stack/shared_ranges.hpp"

namespace pleat::stack {

/// The sums of the epochs' evidence, by barycentric frequency, DM and spin-down. Its DMs
/// are those of one epoch, the model. It is also the detector that adds an epoch's evidence.
class Grid : public Detector {
 public:
  /// `reach` is the greatest size of an epoch's offset. Throws a LimitError if it needs more than
  /// half of a machine's memory, as each has sums of its own.
  Grid(const Epoch& model, std::span<const SharedRange> ranges, double reach,
       std::span<const Machine> machines);

  [[nodiscard]] Count bytes() const { return bytes_; }
  /// Of any range.
  [[nodiscard]] Count most_spin_downs() const;
  /// Before it is scanned.
  void turn_to(const Epoch& epoch);
  /// Where the evidence of one of its series goes.
  [[nodiscard]] std::span<const EvidenceTarget> targets(Count machine, Count group,
                                                        Count series) const;
  [[nodiscard]] Usage usage() const override { return {.envelopes = true}; }
  void take(const SearchedTrial& trial, TrialResult& result) override;
  void take_envelope(Count group, Count series, std::span<const float> envelope) override {
    add_envelope(envelope, targets(0, group, series));
  }

  /// Brings all the machines' sums together, as the following need.
  void gather();
  /// Lets `visit` read each row in turn or, with `fresh`, set it.
  void for_each_row(bool fresh, const SeriesBank::Edit& visit);
  /// Their series are the model's, and their acceleration stands for the spin-down. Their widths
  /// and phases are not known.
  [[nodiscard]] std::vector<SeriesPeak> peaks(Count epochs, double least_snr, int threads) const;

 private:
  /// One range. Its rows go through the spin-downs of each DM in turn.
  struct Sheet {
    SearchedRange range;
    std::vector<Count> series;       // of the model
    std::vector<double> spin_downs;  // Hz/s
    double first = 0;                // Hz
    double step = 0;
    Count columns = 0;
    std::vector<std::unique_ptr<SeriesBank>> sums;  // by machine

    [[nodiscard]] Count rows() const { return std::ssize(series) * std::ssize(spin_downs); }
  };
  /// Brings a sheet's sums to the gamma distribution that exact evidence would have.
  struct Calibration {
    double offset = 0;
    double scale = 1;
  };

  static EvidenceMap map_of(const Sheet& sheet, const Plan& plan, const Epoch& epoch);
  static Calibration calibration_of(const Sheet& sheet, Count epochs);
  [[nodiscard]] std::vector<SeriesPeak> peaks_in(const Sheet& sheet, Count row,
                                                 const Calibration& calibration, Count epochs,
                                                 double least_snr) const;

  const Epoch& model_;
  std::vector<Sheet> sheets_;
  Count bytes_ = 0;
  /// By machine, group and series.
  std::map<std::array<Count, 3>, std::vector<EvidenceTarget>> targets_;
};

}  // namespace pleat::stack
