#pragma once

#include "backend/dedisperser.hpp"
#include "verify/validation.hpp"

namespace pleat {

/// The reference's sums of sub-bands, from spectra that are without a made-up source, made-up
/// interference and a blank.
class SubtractionOracle {
 public:
  /// `decimation` is the store's. The source and the sums are at `dm`.
  SubtractionOracle(const SpectrumSource& source, const Cleaning& cleaning, Count decimation,
                    double dm);

  /// Takes out something else first, which must leave no trace. Then the sums are folded.
  void validate(Dedisperser& dedisperser, Validation& validation) const;

 private:
  Count rows_;
  Subtraction subtraction_;
  SubbandSums request_;
  std::vector<double> expected_;
};

}  // namespace pleat
