#include "results/report/thinning.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pleat {

std::vector<Count> shown_candidates(const std::vector<Candidate>& candidates, Count most) {
  std::vector<Count> shown(candidates.size());
  std::iota(shown.begin(), shown.end(), 0);
  std::stable_partition(shown.begin(), shown.end(), [&](Count i) {
    return candidates[i].refined ||
           !(candidates[i].harmonic || candidates[i].verdict.has(Flag::interference));
  });
  shown.resize(std::min<Count>(most, std::ssize(shown)));
  std::sort(shown.begin(), shown.end());
  return shown;
}

std::vector<SeriesPeak> thinned_peaks(std::span<const SeriesPeak> peaks, Count series_count,
                                      Count most) {
  constexpr Count kColumns = 1024;
  constexpr Count kRows = 64;
  if (peaks.empty()) return {};
  const auto [shortest, longest] = std::minmax_element(
      peaks.begin(), peaks.end(),
      [](const auto& a, const auto& b) { return a.peak.period < b.peak.period; });
  const double start = std::log(shortest->peak.period);
  const double span = std::max(std::log(longest->peak.period) - start, 1e-9);
  std::vector<const SeriesPeak*> cells(kColumns * kRows);
  for (const SeriesPeak& peak : peaks) {
    const auto column =
        static_cast<Count>((std::log(peak.peak.period) - start) / span * (kColumns - 1));
    const SeriesPeak*& best = cells[peak.series * kRows / series_count * kColumns + column];
    if (peak.peak.snr > (best != nullptr ? best->peak.snr : -INFINITY)) best = &peak;
  }
  std::erase(cells, nullptr);
  std::stable_sort(cells.begin(), cells.end(),
                   [](const auto* a, const auto* b) { return a->peak.snr > b->peak.snr; });
  std::vector<SeriesPeak> kept(std::min<Count>(most, std::ssize(cells)));
  for (std::size_t i = 0; i < kept.size(); ++i) kept[i] = *cells[i];
  return kept;
}

Quantised quantised(std::span<const float> values) {
  const auto finite = [](float value) { return std::isfinite(value) ? value : 0; };
  float low = 0;
  float high = 0;
  for (const float value : values) {
    low = std::min(low, finite(value));
    high = std::max(high, finite(value));
  }
  Quantised result{low, high > low ? (high - low) / 255 : 1};
  result.levels.resize(values.size());
  std::transform(values.begin(), values.end(), result.levels.begin(), [&](float value) {
    return static_cast<std::uint8_t>(std::lrint((finite(value) - low) / result.step));
  });
  return result;
}

SnrGrowth snr_growth(std::span<const float> subint_snrs, Count most) {
  const Count count = std::ssize(subint_snrs);
  const Count parts = std::min(count, most);
  SnrGrowth growth;
  double sum = 0;
  double filled = 0;
  for (Count p = 0; p < parts; ++p) {
    for (Count s = p * count / parts; s < (p + 1) * count / parts; ++s) {
      if (!std::isnormal(subint_snrs[s])) continue;
      sum += subint_snrs[s];
      ++filled;
    }
    growth.measured.push_back(static_cast<float>(sum / std::sqrt(std::max(filled, 1.0))));
    growth.steady.push_back(static_cast<float>(std::sqrt(filled)));
  }
  for (float& snr : growth.steady) snr *= static_cast<float>(sum / std::max(filled, 1.0));
  return growth;
}

std::vector<float> best_of_runs(std::span<const float> values, Count run) {
  std::vector<float> best(ceil_div(std::ssize(values), run), NAN);
  for (Count i = 0; i < std::ssize(values); ++i) {
    if (std::isfinite(values[i])) best[i / run] = std::fmax(best[i / run], values[i]);
  }
  return best;
}

ThinnedFlags thinned_flags(const FlagMap& map, Count most) {
  constexpr Count kTopLevel = 255;
  const Count channels = map.channels();
  const Count blocks = map.blocks();
  const Count rows = std::min(channels, most);
  const Count columns = std::min(blocks, most);
  const auto [lowest, highest] = std::ranges::minmax(map.frequencies);
  const double spacing = highest > lowest ? (highest - lowest) / (channels - 1.0) : 1;
  const double bandwidth = spacing * channels;

  std::vector<Count> row_of(channels);
  std::vector<Count> channels_in(rows);
  for (Count c = 0; c < channels; ++c) {
    const double place = (map.frequencies[c] - lowest + spacing / 2) / bandwidth;
    row_of[c] = std::min(static_cast<Count>(place * rows), rows - 1);
    ++channels_in[row_of[c]];
  }
  std::vector<Count> blocks_in(columns);
  std::vector<Count> flagged(rows * columns);
  for (Count b = 0; b < blocks; ++b) {
    const Count column = (2 * b + 1) * columns / (2 * blocks);  // that holds the block's middle
    ++blocks_in[column];
    for (Count c = 0; c < channels; ++c) {
      if (map.cells[b * channels + c] != 0) ++flagged[row_of[c] * columns + column];
    }
  }

  ThinnedFlags thinned{{lowest - spacing / 2, highest + spacing / 2},
                       columns,
                       {0, 1.0F / kTopLevel, std::vector<std::uint8_t>(flagged.size())}};
  for (Count i = 0; i < rows * columns; ++i) {
    if (flagged[i] == 0) continue;
    const Count cells = channels_in[i / columns] * blocks_in[i % columns];
    thinned.shares.levels[i] = static_cast<std::uint8_t>(ceil_div(kTopLevel * flagged[i], cells));
  }
  return thinned;
}

std::vector<Bounds<double>> thinned_lines(std::span<const Bounds<double>> lines,
                                          Bounds<double> band, Count columns) {
  const double step = std::pow(band.max / band.min, 1.0 / columns);  // as a ratio
  std::vector<Bounds<double>> kept;
  for (const Bounds<double>& line : lines) {
    if (!(line.max >= band.min && line.min <= band.max)) continue;
    if (kept.empty() || line.min > kept.back().max * step) {
      kept.push_back({std::max(line.min, band.min), band.min});
    }
    kept.back().max = std::max(kept.back().max, std::min(line.max, band.max));
  }
  return kept;
}

}  // namespace pleat
