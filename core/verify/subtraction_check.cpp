#include "verify/subtraction_check.hpp"

#include <cmath>

#include "backend/reference/brute_force.hpp"
#include "verify/folding_check.hpp"

namespace pleat {
namespace {

constexpr Count kCheckedSubbands = 7;
constexpr Count kCheckedCoaddBits = 2;

/// Values that follow no pattern, and are small enough that a clipped sample still fits the store.
std::vector<float> scattered_values(Count count, double rate) {
  std::vector<float> values(count);
  for (Count i = 0; i < count; ++i)
    values[i] = static_cast<float>(0.45 * std::sin(rate * static_cast<double>(i * i % 10007)));
  return values;
}

/// It ends before the data do, and has several spectra.
Component made_up(double dm, Count coadd_bits, Count subbands, Count samples) {
  const Count coadds = std::max<Count>(1, samples * 9 / 10 >> coadd_bits);
  const Count part_bits = ceil_log2(ceil_div(coadds, 5));
  return {dm,
          coadd_bits,
          3,
          scattered_values(coadds, 1 + dm),
          part_bits,
          subbands,
          scattered_values(subbands * (((coadds - 1) >> part_bits) + 1), 2.5)};
}

}  // namespace

SubtractionOracle::SubtractionOracle(const SpectrumSource& source, const Cleaning& cleaning,
                                     Count decimation, double dm)
    : rows_(source.header().channels()) {
  const StoreLayout layout(source.header(), cleaning, decimation);
  const Count samples = layout.shape().samples;
  request_ = layout.sums(dm, kCheckedSubbands, kCheckedCoaddBits);
  subtraction_ = {{{.model = {made_up(dm, 0, 3, samples), made_up(dm, 3, 5, samples)}}},
                  {made_up(0, 1, 4, samples)},
                  {{samples / 3, samples / 3 + samples / 50 + 1}}};
  expected_ = reference::sum_subbands({source, cleaning, subtraction_, decimation}, request_);
}

void SubtractionOracle::validate(Dedisperser& dedisperser, Validation& validation) const {
  dedisperser.take_out({.interference = {made_up(request_.dm / 2, 2, 2, request_.coadds)}});
  dedisperser.take_out(subtraction_);
  // Two models may round alike in every term. The store's own rounding is given eight deviations.
  const auto terms = static_cast<double>(ceil_div(rows_, request_.subbands) << request_.coadd_bits);
  const double tolerance = (terms + 2.4 * std::sqrt(terms)) / store_unit(rows_);
  std::vector<float> found(expected_.size(), NAN);
  dedisperser.read_subbands({&request_, 1},
                            [&](Count, Interval coadds, std::span<const float> sums) {
                              for (Count f = 0; f < request_.subbands; ++f) {
                                std::ranges::copy(sums.subspan(f * coadds.size(), coadds.size()),
                                                  &found[f * request_.coadds + coadds.begin]);
                              }
                            });
  validation.subband_sums += std::ssize(found);
  const auto wrong = std::ranges::mismatch(expected_, found, [&](double expected, double sum) {
    return std::abs(sum - expected) <= tolerance + 1e-4 * std::abs(expected);
  });
  if (wrong.in1 == expected_.end()) return validate_folds(dedisperser, request_, found, validation);
  const Count place = wrong.in1 - expected_.begin();
  validation.add_fault(
      fmt::format("after a subtraction, coadd {} of sub-band {} is {:.4f}, not {:.4f}",
                  place % request_.coadds, place / request_.coadds, *wrong.in2, *wrong.in1));
}

}  // namespace pleat
