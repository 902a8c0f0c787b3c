#include "search/look/own_peaks.hpp"

#include "timing/source_clock.hpp"

namespace pleat {
namespace {

void gather_peaks(std::span<const TrialResult> results, BrightSource& source,
                  const Observation& observation) {
  const double duration = observation.inputs[source.peaks.front().series].value().shape.duration();
  const double radius = kOwnPeakRadius / duration;
  const auto mean_frequency = [&](double period, const Motion& motion) {
    return (1 - mean_slope(motion, duration)) / period;
  };
  const double frequency = mean_frequency(source.train.period, source.train.motion);
  std::vector<SeriesPeak> peaks;
  for (const TrialResult& result : results) {
    const Peak* best = nullptr;
    for (const Peak& peak : result.peaks) {
      if (std::abs(mean_frequency(peak.period, result.motion) - frequency) < radius &&
          (best == nullptr || peak.snr > best->snr))
        best = &peak;
    }
    if (best != nullptr) peaks.push_back({result.key.series, *best, result.motion});
  }
  std::ranges::stable_sort(peaks, std::greater(),
                           [](const SeriesPeak& own) { return own.peak.snr; });
  if (!peaks.empty()) source.peaks = std::move(peaks);
}

Count nearest_series(std::span<const TrialResult> results, double dm,
                     const Observation& observation) {
  return std::ranges::min_element(
             results, {},
             [&](const TrialResult& own) {
               return std::abs(observation.inputs[own.key.series].value().dm.value_or(0) - dm);
             })
      ->key.series;
}

/// A few bright pulses raise the noise floor most at their own DM, which may leave no peak there.
/// The fold then stands in for it.
void lead_with_series(Count series, BrightSource& source) {
  const PulseTrain& train = source.train;
  SeriesPeak own = source.peaks.front();
  if (std::ranges::count(source.peaks, series, &SeriesPeak::series) > 0 || own.peak.snr > train.snr)
    return;
  const auto bins = static_cast<double>(own.peak.bins);
  own.series = series;
  own.peak.period = train.period;
  own.peak.snr = static_cast<float>(train.snr);
  own.peak.width = std::max<Count>(1, std::llround(train.ducy * bins));
  own.peak.first_bin = std::llround((1 + train.phase - train.ducy / 2) * bins) % own.peak.bins;
  source.peaks.insert(source.peaks.begin(), own);
}

}  // namespace

void find_own_peaks(BrightSource& source, std::span<const TrialResult> results,
                    const Observation& observation) {
  gather_peaks(results, source, observation);
  if (results.empty()) return;
  Count series = source.peaks.front().series;
  if (observation.is_filterbank()) {
    series = nearest_series(results, source.train.dm, observation);
    lead_with_series(series, source);
  }
  // Its series may be in several groups, and the first has the finest samples.
  source.pulses = std::ranges::min_element(results, {}, [&](const TrialResult& own) {
                    return std::pair(std::abs(own.key.series - series), own.key);
                  })->burst_hits;
}

}  // namespace pleat
