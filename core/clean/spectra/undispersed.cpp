#include "clean/spectra/undispersed.hpp"

#include <algorithm>
#include <cmath>

#include "base/maths/linear_algebra.hpp"
#include "base/maths/spans.hpp"
#include "base/parallel.hpp"
#include "clean/spectra/impulses.hpp"
#include "clean/spectra/mode_filter.hpp"
#include "clean/spectra/modes.hpp"
#include "clean/spectra/sweeps.hpp"

namespace pleat {
namespace {

constexpr Count kPreviewSubbands = 64;
constexpr Count kPreviewCoadds = Count{1} << 19;  // at most, unless a coadd would be too long
constexpr Count kFewestModeChannels = 8;
constexpr Count kFewestModeSpectra = 1024;
/// A longer event in a few sub-bands is not worth blanking the whole band for.
constexpr Count kImpulsesInBlock = 8;
/// What is there for more of the time than this is the noise.
constexpr double kMostBlankedShare = 0.3;

constexpr Count kModeTile = 4096;  // coadds of every mode, which stay in a core's cache

std::span<float> part_of(std::vector<float>& row, Interval coadds) {
  return std::span(row).subspan(coadds.begin, coadds.size());
}

/// From the differences between neighbours, which red noise hardly reaches.
double white_sigma(std::span<const float> row) {
  double sum = 0;
#pragma omp simd reduction(+ : sum)
  for (std::size_t i = 1; i < row.size(); ++i) {
    const double rise = row[i] - row[i - 1];
    sum += rise * rise;
  }
  return std::sqrt(sum / 2 / static_cast<double>(row.size()));
}

std::vector<Interval> blanks_for(RowSet residual, Count block, Count coadd_bits, int threads) {
  const auto most =
      static_cast<Count>(kMostBlankedShare * static_cast<double>(length_of(residual)));
  const std::vector<Interval> loud =
      find_loud_blocks(residual, std::max<Count>(block >> coadd_bits, 1), threads);
  std::vector<Interval> blanks = united(
      find_impulses(std::move(residual), (block >> coadd_bits) / kImpulsesInBlock, threads), loud);
  if (total_size(blanks) > most) blanks = loud;
  if (total_size(blanks) > most) return {};
  for (Interval& blank : blanks) blank = {blank.begin << coadd_bits, blank.end << coadd_bits};
  return blanks;
}

/// Orthonormal shapes that span the modes, and of which the first is `shape`.
std::vector<std::vector<double>> with_first(std::vector<double> shape,
                                            std::vector<std::vector<double>> modes) {
  modes.insert(modes.begin(), std::move(shape));
  std::vector<std::vector<double>> shapes;
  for (std::vector<double>& own : modes) {
    if (orthonormalise(own, shapes) > 1e-6) shapes.push_back(std::move(own));
  }
  return shapes;
}

constexpr Count kCopiesOfMode = 5;  // of its series, while it is filtered

Count preview_bits(Count samples) {
  return std::min<Count>(ceil_log2(ceil_div(std::max<Count>(samples, 1), kPreviewCoadds)),
                         kMostCoaddBits);
}

}  // namespace

bool can_suppress(const SpectraHeader& header) {
  return header.channels() >= kFewestModeChannels &&
         header.observation.shape.samples >= kFewestModeSpectra;
}

SubbandSums preview_of(const StoreLayout& layout, bool is_rough) {
  return layout.sums(0, kPreviewSubbands,
                     preview_bits((is_rough ? 4 : 1) * layout.shape().samples));
}

Count suppression_bytes(Count rows, Count samples, Count modes) {
  return bytes_of<float>((samples >> preview_bits(samples)) *
                         (2 * std::min(rows, kPreviewSubbands) + kCopiesOfMode * (modes + 1)));
}

Suppression suppress_undispersed(RowSet preview, const SubbandSums& shape,
                                 const StoreLayout& layout, const SuppressionLimits& limits,
                                 int threads) {
  const std::vector<double> live = layout.live_rows(shape.subbands);
  std::vector<double> sigmas(shape.subbands);
  parallel_for(shape.subbands, threads, [&](Count b, int) {
    sigmas[b] = live[b] > 0 ? white_sigma(preview[b]) : 0;
    if (sigmas[b] > 0) add_scaled(preview[b], 1 / sigmas[b] - 1, preview[b]);
  });
  RowSet subbands;
  std::vector<Count> numbers;
  for (Count b = 0; b < shape.subbands; ++b) {
    if (!(sigmas[b] > 0)) continue;
    subbands.push_back(std::move(preview[b]));
    numbers.push_back(b);
  }
  if (subbands.empty()) return {};
  std::vector<Bounds<double>> delays;
  for (const Count b : numbers) {
    const Interval rows = layout.rows_of(b, shape.subbands);
    const double scale =
        limits.most_dm / std::ldexp(layout.shape().tsamp, static_cast<int>(shape.coadd_bits));
    delays.push_back({scale * layout.lag(rows.begin), scale * layout.lag(rows.end - 1)});
  }
  Suppression result;
  result.best_pulse =
      hide_swept_pulses(subbands, delays, limits.margin >> shape.coadd_bits, threads);

  // At least half of the band's freedom is left alone.
  auto modes = find_modes(subbands, std::min(limits.modes, std::ssize(subbands) / 2), threads);
  if (!modes.empty()) {
    std::vector<double> flat;
    flat.reserve(numbers.size());
    for (const Count b : numbers) flat.push_back(live[b] / sigmas[b]);
    modes = with_first(std::move(flat), std::move(modes));
  }
  RowSet excess(modes.size());
  parallel_for(std::ssize(modes), threads, [&](Count m, int) { excess[m].resize(shape.coadds); });
  parallel_pieces(shape.coadds, kModeTile, threads, [&](Interval piece, int) {
    for (std::size_t b = 0; b < subbands.size(); ++b) {
      for (std::size_t m = 0; m < modes.size(); ++m)
        add_scaled(part_of(subbands[b], piece), modes[m][b], part_of(excess[m], piece));
    }
  });
  if (!modes.empty()) {
    std::vector<Interval> sending = limits.sending;
    for (Interval& own : sending)
      own = {own.begin >> shape.coadd_bits, (own.end >> shape.coadd_bits) + 1};
    const RowSet quiet = quieten_modes(excess, threads, sending);
    for (std::size_t m = 0; m < modes.size(); ++m) add_scaled(quiet[m], -1, excess[m]);
  }

  if (limits.block > 0) {
    parallel_pieces(shape.coadds, kModeTile, threads, [&](Interval piece, int) {
      for (std::size_t b = 0; b < subbands.size(); ++b) {
        for (std::size_t m = 0; m < modes.size(); ++m)
          add_scaled(part_of(excess[m], piece), -modes[m][b], part_of(subbands[b], piece));
      }
    });
    result.blanks = blanks_for(std::move(subbands), limits.block, shape.coadd_bits, threads);
  }
  for (std::size_t m = 0; m < modes.size(); ++m) {
    Component own{.coadd_bits = shape.coadd_bits,
                  .values = std::move(excess[m]),
                  .subbands = shape.subbands,
                  .weights = std::vector<float>(shape.subbands)};
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      const Count b = numbers[i];
      own.weights[b] = static_cast<float>(
          std::ldexp(modes[m][i] * sigmas[b] / live[b], -static_cast<int>(shape.coadd_bits)));
    }
    if (m == 0) {
      own.weights = {own.weights[numbers[0]]};
      own.subbands = 1;
    }
    result.interference.push_back(std::move(own));
  }
  return result;
}

}  // namespace pleat
