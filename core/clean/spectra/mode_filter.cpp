#include "clean/spectra/mode_filter.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/maths/fft.hpp"
#include "base/maths/likelihood.hpp"
#include "base/maths/linear_algebra.hpp"
#include "base/maths/spans.hpp"
#include "base/parallel.hpp"
#include "clean/spectra/impulses.hpp"

namespace pleat {
namespace {

constexpr Count kFewestBandBins = 6;
constexpr Count kBandsInFrequency = 4;  // a band is this many times narrower than its frequency
constexpr Count kMostBandBins = 1 << 13;
/// In a narrower band, a pulsar's harmonic cannot be told from the noise.
constexpr Count kAmpleBins = 64;
/// The share of the flat shape that the red ones hold, from which it is whitened by itself: in such
/// a band, and in any. Taking them out together would take a pulsar's own spectrum with them.
constexpr Bounds<double> kFlatOverlap{0.35, 0.7};
constexpr Count kLevelCoadds = 256;  // whose mean is the level at an end, or beside an impulse

using Coefficient = std::complex<float>;
using Matrix = std::vector<float>;

double level_of(std::span<const float> row, Interval coadds) {
  return std::accumulate(row.begin() + coadds.begin, row.begin() + coadds.end, 0.0) /
         static_cast<double>(coadds.size());
}

/// The spectra of all the series, in which white noise has a mean square of 2.
class ModeSpectra {
 public:
  ModeSpectra(const RowSet& series, const RealFft& fft, int threads)
      : fft_(fft), length_(length_of(series)), modes_(std::ssize(series)), threads_(threads) {
    for (Count m = 0; m < modes_; ++m)
      spectra_.push_back(buffers_.emplace_back(fft.size()).spectrum());
    parallel_for(modes_, threads, [&](Count m, int) { transform(series[m], buffers_[m]); });
  }

  /// Bands differ by steps in a matrix's terms, which would ring. So it changes evenly between
  /// their centres.
  RowSet whitened() && {
    std::vector<Interval> bands;
    const Count bins = fft_.size() / 2 + 1;
    for (Count first = 1; first < bins; first = bands.back().end) {
      const Count width = std::clamp(first / kBandsInFrequency, kFewestBandBins, kMostBandBins);
      bands.push_back({first, first + 2 * width > bins ? bins : first + width});
    }
    const Count count = std::ssize(bands);
    std::vector<Matrix> filters(count);
    parallel_for(count, threads_, [&](Count b, int) { filters[b] = filter_for(bands[b]); });
    const auto centre = [&](Count b) {
      return b < 0 ? 0 : b == count ? bins : (bands[b].begin + bands[b].end) / 2;
    };
    parallel_for(count + 1, threads_, [&](Count b, int) {
      apply(filters[std::max<Count>(b - 1, 0)], filters[std::min(b, count - 1)],
            {centre(b - 1), centre(b)});
    });

    RowSet series(modes_);
    parallel_for(modes_, threads_, [&](Count m, int) {
      spectra_[m][0] = 0;
      fft_.inverse(buffers_[m]);
      series[m].resize(length_);
      add_scaled(buffers_[m].values(), 1 / (gain() * static_cast<double>(fft_.size())), series[m]);
    });
    return series;
  }

 private:
  [[nodiscard]] double gain() const { return std::sqrt(2 / static_cast<double>(length_)); }

  /// The transform joins the ends, so they are first brought to one level.
  void transform(std::span<const float> row, FftBuffer& buffer) const {
    const Count ends = std::clamp<Count>(length_ / 16, 1, kLevelCoadds);
    double first = level_of(row, {0, ends});
    double slope =
        (level_of(row, {length_ - ends, length_}) - first) / static_cast<double>(length_);
    // Unless that adds a ramp which the series does not have, as a slow pulse at one end would.
    double moment = 0;
    const auto length = static_cast<double>(length_);
    for (Count i = 0; i < length_; ++i)
      moment += (static_cast<double>(i) + 0.5 - length / 2) * row[i];
    if (!(12 * moment / std::pow(length, 3) / slope > 0.5)) {
      slope = 0;
      first = level_of(row, {0, length_});
    }
    const std::span<float> values = buffer.values();
    const double scale = gain();
    for (Count i = 0; i < length_; ++i)
      values[i] = static_cast<float>(scale * (row[i] - first - slope * static_cast<double>(i)));
    std::ranges::fill(values.subspan(length_), 0.0F);
    fft_.forward(buffer);
  }

  /// `matrix` times these bins, mode by mode, with each bin's two parts side by side.
  [[nodiscard]] RowSet product(const Matrix& matrix, Interval bins) const {
    RowSet result(modes_, std::vector<float>(2 * bins.size()));
    for (Count i = 0; i < modes_; ++i) {
      for (Count j = 0; j < modes_; ++j) {
        if (const float term = matrix[i * modes_ + j]; term != 0)
          add_scaled(parts(j, bins), term, result[i]);
      }
    }
    return result;
  }

  [[nodiscard]] std::span<float> parts(Count mode, Interval bins) const {
    return {reinterpret_cast<float*>(spectra_[mode].data() + bins.begin),
            static_cast<std::size_t>(2 * bins.size())};
  }

  [[nodiscard]] Matrix filter_for(Interval band) const {
    std::vector<float> counts(2 * band.size(), 1);
    const Matrix rough = inverse_root(band, counts);
    const RowSet white = product(rough, band);
    const auto terms = static_cast<double>(2 * modes_);
    for (Count i = 0; i < band.size(); ++i) {
      double power = 0;
      for (const std::vector<float>& row : white)
        power += std::norm(Coefficient(row[2 * i], row[2 * i + 1]));
      if (power > terms + 5 * std::sqrt(2 * terms) + 6) counts[2 * i] = counts[2 * i + 1] = 0;
    }
    const Count lines = std::ranges::count(counts, 0.0F) / 2;
    return lines == 0 || 2 * lines > band.size() ? rough : inverse_root(band, counts);
  }

  /// Of the covariance of the parts that count, but 1 in directions that are not clearly red.
  [[nodiscard]] Matrix inverse_root(Interval band, std::span<const float> counts) const {
    const double draws = std::accumulate(counts.begin(), counts.end(), 0.0);
    std::vector<double> covariance(modes_ * modes_);
    for (Count i = 0; i < modes_; ++i) {
      for (Count j = 0; j <= i; ++j) {
        const float* first = parts(i, band).data();
        const float* second = parts(j, band).data();
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (std::size_t k = 0; k < counts.size(); ++k)
          sum += static_cast<double>(counts[k] * first[k]) * second[k];
        covariance[i * modes_ + j] = covariance[j * modes_ + i] = sum / draws;
      }
    }
    // Nothing is lost if noise passes this now and then, so it lies halfway to the edge.
    const double red = std::sqrt(noise_edge(modes_, draws));
    std::vector<Eigenpair> pairs = eigenpairs(covariance, modes_);
    double overlap = 0;
    for (const auto& [power, vector] : pairs) overlap += power > red ? vector[0] * vector[0] : 0;
    const bool is_narrow = band.size() < kAmpleBins;
    const double flat = is_narrow ? flat_level(band) : covariance[0];
    // A sum that is not red, or is so only by a line, gains nothing from taking other shapes out.
    const bool is_quiet = flat == 1 || (band.begin > 1 && flat_power(band) > 3 * flat);
    if (is_narrow ? overlap > kFlatOverlap.min || is_quiet : overlap > kFlatOverlap.max) {
      for (Count i = 1; i < modes_; ++i) covariance[i] = covariance[i * modes_] = 0;
      // Red noise is too steep across the first band for a quantile to stand for it.
      if (band.begin > 1 || flat == 1) covariance[0] = flat;
      pairs = eigenpairs(covariance, modes_);
    }

    Matrix filter(modes_ * modes_);
    for (Count i = 0; i < modes_; ++i) filter[i * modes_ + i] = 1;
    for (const auto& [power, vector] : pairs) {
      if (!(power > red)) break;
      for (Count k = 0; k < modes_ * modes_; ++k)
        filter[k] -= static_cast<float>((1 - 1 / std::sqrt(power)) * vector[k / modes_] *
                                        vector[k % modes_]);
    }
    return filter;
  }

  [[nodiscard]] double flat_power(Interval band) const {
    const std::span<const float> own = parts(0, band);
    return std::inner_product(own.begin(), own.end(), own.begin(), 0.0) /
           static_cast<double>(own.size());
  }

  /// Of the flat shape, from the bins about a band, unless it is not shown to be red. A window
  /// keeps any line to a few of them.
  [[nodiscard]] double flat_level(Interval band) const {
    const Count middle = (band.begin + band.end) / 2;
    const Count reach = std::min(
        {std::max(band.size(), 2 * kFewestBandBins), middle - 2, fft_.size() / 2 - middle - 1});
    const std::span<const Coefficient> bins = spectra_[0];
    std::vector<double> powers;
    for (Count i = middle - reach; i <= middle + reach; ++i)
      powers.push_back(std::norm(bins[i] - (bins[i - 1] + bins[i + 1]) / 2.0F) / 3);
    // Lines may still fill half of them. A third of noise's powers are under ln 1.5, and that
    // quantile is worth about a sixth of the bins.
    const auto third = powers.begin() + std::ssize(powers) / 3;
    std::ranges::nth_element(powers, third);
    const auto draws = static_cast<double>(powers.size()) / 6;
    return shown_variance(*third / std::log(1.5) * draws, draws);
  }

  void apply(const Matrix& first, const Matrix& last, Interval bins) const {
    const RowSet from = product(first, bins);
    const RowSet to = product(last, bins);
    for (Count m = 0; m < modes_; ++m) {
      const std::span<float> result = parts(m, bins);
      for (Count k = 0; k < std::ssize(result); ++k) {
        const float share = static_cast<float>(k >> 1) / static_cast<float>(bins.size());
        result[k] = from[m][k] + share * (to[m][k] - from[m][k]);
      }
    }
  }

  const RealFft& fft_;
  Count length_;
  Count modes_;
  int threads_;
  std::vector<FftBuffer> buffers_;
  std::vector<std::span<Coefficient>> spectra_;
};

/// Bridges each impulse, and takes out any step across it, so that neither is taken for red noise.
void bridge_impulses(std::span<float> row, std::span<const Interval> impulses) {
  std::vector<double> levels;  // before and after each
  std::vector<bool> is_step;
  for (Count i = 0; i < std::ssize(impulses); ++i) {
    const Interval impulse = impulses[i];
    const Count reach = std::clamp(impulse.size(), kLevelCoadds / 16, kLevelCoadds);
    Interval before{std::max(impulse.begin - reach, i > 0 ? impulses[i - 1].end : 0),
                    impulse.begin};
    Interval after{impulse.end, std::min(impulse.end + reach, i + 1 < std::ssize(impulses)
                                                                  ? impulses[i + 1].begin
                                                                  : std::ssize(row))};
    if (before.size() == 0) before = after;
    if (after.size() == 0) after = before;
    if (after.size() == 0) return;
    levels.insert(levels.end(), {level_of(row, before), level_of(row, after)});
    const double error =
        std::sqrt(1 / static_cast<double>(before.size()) + 1 / static_cast<double>(after.size()));
    is_step.push_back(std::abs(levels[2 * i + 1] - levels[2 * i]) >
                      error * least_shown(static_cast<double>(row.size())));
  }

  double offset = 0;
  for (Count i = 0; i < std::ssize(impulses); ++i) {
    const Interval impulse = impulses[i];
    const double before = levels[2 * i] - offset;
    if (is_step[i]) offset += levels[2 * i + 1] - levels[2 * i];
    const double rise = (levels[2 * i + 1] - offset - before) / static_cast<double>(impulse.size());
    for (Count t = 0; t < impulse.size(); ++t)
      row[impulse.begin + t] = static_cast<float>(before + rise * static_cast<double>(t));
    const Count end = i + 1 < std::ssize(impulses) ? impulses[i + 1].begin : std::ssize(row);
    for (Count t = impulse.end; t < end; ++t) row[t] -= static_cast<float>(offset);
  }
}

/// Those of the flat shape, and those of all. One that does not show in the band's sum may be a
/// faint pulse with a patchy spectrum.
std::array<std::vector<Interval>, 2> impulses_in(const RowSet& white,
                                                 const std::vector<Interval>& sending,
                                                 int threads) {
  const std::vector<Interval> in_sum = find_impulses({white.front()}, length_of(white), threads);
  const std::vector<Interval> all = united(find_impulses(white, length_of(white), threads), in_sum);
  const std::vector<Interval> harmful = united(in_sum, sending);
  std::vector<Interval> flat;
  std::ranges::copy_if(all, std::back_inserter(flat), [&](const Interval& impulse) {
    const auto next = std::ranges::upper_bound(harmful, impulse.begin, {}, &Interval::end);
    return next != harmful.end() && next->begin < impulse.end;
  });
  return {flat, all};
}

}  // namespace

// Impulses show only once the series are white, and spoil the measure of how red they are. So it
// takes two rounds.
RowSet quieten_modes(RowSet series, int threads, const std::vector<Interval>& sending) {
  const RealFft fft(fast_fft_size(length_of(series)));
  RowSet white = ModeSpectra(series, fft, threads).whitened();
  std::array<std::vector<Interval>, 2> impulses = impulses_in(white, sending, threads);
  if (impulses[1].empty()) return white;

  parallel_for(std::ssize(series), threads,
               [&](Count m, int) { bridge_impulses(series[m], impulses.at(m > 0 ? 1 : 0)); });
  white = ModeSpectra(series, fft, threads).whitened();
  const std::array<std::vector<Interval>, 2> more = impulses_in(white, sending, threads);
  for (std::size_t m = 0; m < white.size(); ++m) {
    for (const Interval& impulse : united(impulses.at(m > 0 ? 1 : 0), more.at(m > 0 ? 1 : 0)))
      std::fill_n(&white[m][impulse.begin], impulse.size(), 0.0F);
  }
  return white;
}

}  // namespace pleat
