#pragma once

#include <complex>
#include <functional>

#include "backend/fourier_peaks.hpp"
#include "backend/reference/preparation.hpp"

namespace pleat::reference {

/// From 0 Hz to just under the Nyquist frequency. Noise gives each part a variance of 1.
using Amplitudes = std::vector<std::complex<double>>;

Amplitudes amplitudes_of(const Series& prepared, const SpectrumShape& shape);

/// The screen's S/N of every trial. `progress` is told of the folded bins of each level.
Periodogram screened(const Amplitudes& amplitudes, const FourierTrials& trials, int threads,
                     const std::function<void(Count)>& progress);

std::vector<Nominee> nominees_in(const Periodogram& snrs, const FourierTrials& trials);

double snr_at(const Amplitudes& amplitudes, const FourierTrials& trials, const FourierPoint& point);

Polished polish(const Amplitudes& amplitudes, const FourierTrials& trials, const Nominee& nominee);

}  // namespace pleat::reference
