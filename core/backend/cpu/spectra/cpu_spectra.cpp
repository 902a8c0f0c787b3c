#include "backend/cpu/spectra/cpu_spectra.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "backend/cell_meter.hpp"
#include "backend/cpu/spectra/spectra_loops.hpp"
#include "backend/cpu/spectra/store_components.hpp"
#include "backend/cpu/spectra/store_sums.hpp"
#include "base/parallel.hpp"
#include "base/scratch.hpp"

namespace pleat::cpu {
namespace {

constexpr Count kReadBytes = kMebibyte / 4;  // stays in a core's cache
constexpr Count kTurned = 32;                // samples of a row that fill a cache line
constexpr Count kSumTile = 4096;             // samples of a row that a thread takes at a time

/// Hands out one thread's spectra as floats, in order.
class SpectrumCursor {
 public:
  explicit SpectrumCursor(const SpectrumSource& source)
      : source_(source),
        header_(source.header()),
        bytes_(round_up(kReadBytes, header_.spectrum_bytes())),
        spectrum_(header_.channels()) {}

  void start(Interval spectra) {
    unread_ = spectra;
    next_ = held_ = 0;
  }

  float* next() {
    const Count size = header_.spectrum_bytes();
    if (next_ == held_) {
      const Count count = std::min(unread_.size(), std::ssize(bytes_) / size);
      source_.read({unread_.begin, unread_.begin + count},
                   std::as_writable_bytes(std::span(bytes_).first(count * size)));
      unread_.begin += count;
      next_ = 0;
      held_ = count * size;
    }
    if (header_.encoding == Encoding::bytes) {
      widen_bytes(&bytes_[next_], header_.channels(), header_.has_missing_bytes, spectrum_.data());
    } else {
      std::memcpy(spectrum_.data(), &bytes_[next_], size);
    }
    next_ += size;
    return spectrum_.data();
  }

 private:
  const SpectrumSource& source_;
  const SpectraHeader& header_;
  std::vector<std::uint8_t> bytes_;
  std::vector<float> spectrum_;
  Interval unread_;
  Count next_ = 0;  // bytes
  Count held_ = 0;
};

/// As many threads as have room for buffers of `bytes` each.
int threads_with_room(const SpectraJob& job, Count bytes) {
  return static_cast<int>(std::clamp<Count>(2 * job.buffer_bytes / bytes, 1, job.threads));
}

void measure_piece(SpectrumCursor& cursor, Interval spectra, std::span<PieceSums> sums) {
  const Count channels = std::ssize(sums);
  // Arrays a whole number of pages apart would compete for the same cache sets.
  const Count pitch = channels + kLine;
  std::vector<float> arrays(8 * pitch);
  const auto array = [&](Count index) { return &arrays[index * pitch]; };
  const ChannelSums to{array(0), array(1), array(2), array(3),
                       array(4), array(5), array(6), array(7)};
  cursor.start(spectra);
  for (Count done = 1; done <= spectra.size(); ++done) {
    measure_spectrum(cursor.next(), channels, done % kRunSpectra == 0, to);
  }
  for (Count c = 0; c < channels; ++c) {
    sums[c] = {to.count[c], to.pivot[c],   to.sum[c],        to.squares[c],
               to.runs[c],  to.run_sum[c], to.run_squares[c]};
  }
}

/// The channels' means at one spectrum, for a cleaning that has a drift.
void drifting_means(const Cleaning& cleaning, Count time, std::span<float> means) {
  const Count channels = std::ssize(means);
  const Count cell = time / cleaning.block * channels;
  const auto block = static_cast<double>(cleaning.block);
  const auto place = static_cast<double>(time % cleaning.block);
  const auto share = static_cast<float>(place / block);
  const auto square = static_cast<float>(place * place / (block * block));
  const float* fixed = cleaning.means.data();
  const float* levels = &cleaning.drift.levels[cell];
  const float* slopes = &cleaning.drift.slopes[cell];
  const float* curves = &cleaning.drift.curves[cell];
#pragma omp simd
  for (Count c = 0; c < channels; ++c) {
    means[c] = fixed[c] + (levels[c] + (share * slopes[c] + square * curves[c]));
  }
}

void weighted_gains(const Cleaning& cleaning, Count block, std::span<float> gains) {
  const Count channels = std::ssize(cleaning.gains);
  for (Count c = 0; c < channels; ++c) {
    gains[c] = cleaning.gains[c];
    if (!cleaning.drift.empty()) gains[c] *= cleaning.drift.weights[block * channels + c];
  }
}

class CpuDedisperser : public WindowedDedisperser {
 public:
  CpuDedisperser(const SpectraJob& job, const Cleaning& cleaning, const StoreWindow& window)
      : WindowedDedisperser(job, cleaning, window),
        job_(job),
        cleaning_(cleaning),
        channels_(job.source.header().channels()),
        channels_by_row_(channels_by_row(job.source.header())),
        store_(channels_ * window.width + kMostHalo) {}

 private:
  void load(Count origin) override {
    const ScopedSpan span(job_.timeline, "clean",
                          bytes_of<std::int16_t>(channels_ * window().width));
    const int threads = threads_with_room(job_, kReadBytes + 80 * channels_);
    std::vector<SpectrumCursor> cursors(threads, SpectrumCursor(job_.source));
    parallel_pieces(window().width, 64 * kTurned, threads, [&](Interval share, int thread) {
      load_share(cursors[thread], origin, share);
    });
  }

  /// `samples` are counted within the window.
  void load_share(SpectrumCursor& cursor, Count origin, Interval samples) {
    const Count decimation = window().decimation;
    const Count end = std::min((origin + samples.end) * decimation,
                               job_.source.header().observation.shape.samples);
    const float scale = store_unit(channels_) / static_cast<float>(decimation);
    std::vector<float> sums(channels_);
    std::vector<float> means = cleaning_.means;
    std::vector<float> gains(channels_);
    Count block = -1;  // that the gains are for
    const Count pitch = channels_ + 2 * kLine;
    std::vector<std::int16_t> tile(kTurned * pitch);
    Count time = (origin + samples.begin) * decimation;
    cursor.start({time, end});
    for (Count first = samples.begin; first < samples.end; first += kTurned) {
      const Count count = std::min(kTurned, samples.end - first);
      for (Count i = 0; i < count; ++i) {
        for (const Count stop = std::min(time + decimation, end); time < stop; ++time) {
          if (block != time / cleaning_.block) {
            block = time / cleaning_.block;
            weighted_gains(cleaning_, block, gains);
          }
          if (!cleaning_.drift.empty()) drifting_means(cleaning_, time, means);
          const Count cell = block * channels_;
          add_cleaned(cursor.next(), channels_,
                      {means.data(), gains.data(), &cleaning_.fills[cell], &cleaning_.flagged[cell],
                       cleaning_.zero_dm},
                      sums.data());
        }
        quantise_sums(sums.data(), channels_, scale, &tile[i * pitch]);
      }
      for (Count row = 0; row < channels_; ++row) {
        const std::int16_t* from = &tile[channels_by_row_[row]];
        std::int16_t* to = store_.data() + row * window().width + first;
        for (Count i = 0; i < count; ++i) to[i] = from[i * pitch];
      }
    }
  }

  void sum(const DedispersionPlan& plan, const Summation& summation, Interval samples,
           SeriesBank& bank) override {
    const ScopedSpan span(job_.timeline, "dedisperse");
    sum_store(plan, summation, {store_.data(), window().width}, samples,
              dynamic_cast<HostBank&>(bank), job_.subband_bytes, job_.threads);
  }

  LaterCoadds sum_coadds(const SubbandSums& request, Count first, Count coadds) override {
    return [=, this] { return make_coadds(request, first, coadds); };
  }

  std::span<const float> make_coadds(const SubbandSums& request, Count first, Count coadds) {
    coadds_.resize(std::max<std::size_t>(coadds_.size(), coadds * request.subbands));
    const std::span result = std::span(coadds_).first(coadds * request.subbands);
    const ScopedSpan span(job_.timeline, "sum sub-bands");
    const Count size = Count{1} << request.coadd_bits;
    const float gain = 1 / store_unit(channels_);
    const std::vector<std::int32_t> delays = layout().delays(request.dm);
    parallel_pieces(coadds, kSumTile / size, job_.threads, [&](Interval piece, int) {
      const Count count = piece.size();
      std::array<std::int32_t, kSumTile> totals;
      std::vector<const std::int16_t*> starts(channels_);
      for (Count row = 0; row < channels_; ++row)
        starts[row] =
            store_.data() + row * window().width + first + piece.begin * size + delays[row];
      for (Count subband = 0; subband < request.subbands; ++subband) {
        const Interval rows = layout().rows_of(subband, request.subbands);
        sum_rows(std::span(starts).subspan(rows.begin, rows.size()), count * size, totals.data());
        float* to = &result[subband * coadds + piece.begin];
        for (Count i = 0; i < count; ++i) {
          const std::int32_t* coadd = &totals[i * size];
          to[i] = gain * static_cast<float>(std::accumulate(coadd, coadd + size, Count{0}));
        }
      }
    });
    return result;
  }

  void add(const Components& model, const std::vector<ComponentPlace>& places, int sign,
           Count length) override {
    const ScopedSpan span(job_.timeline, "subtract",
                          bytes_of<std::int16_t>(2 * channels_ * length));
    parallel_pieces(length, kSumTile, job_.threads, [&](Interval piece, int) {
      add_model(model, places, sign, piece, store_.data(), window().width);
    });
  }

  void clear(Interval samples) override {
    for (Count row = 0; row < channels_; ++row)
      std::fill_n(store_.data() + row * window().width + samples.begin, samples.size(), 0);
  }

  SpectraJob job_;
  const Cleaning& cleaning_;
  Count channels_;
  std::vector<Count> channels_by_row_;
  Scratch<std::int16_t> store_;
  std::vector<float> coadds_;
};

}  // namespace

std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) {
  const ScopedSpan span(job.timeline, "measure");
  const Count channels = job.source.header().channels();
  CellMeter meter(job.source.header(), block);
  const int threads = threads_with_room(job, kReadBytes + bytes_of<PieceSums>(10 * channels));
  std::vector<SpectrumCursor> cursors(threads, SpectrumCursor(job.source));
  std::vector<PieceSums> sums;
  for (Count first = 0; first < meter.pieces(); first += 8 * threads) {
    const Count count = std::min<Count>(8 * threads, meter.pieces() - first);
    sums.resize(count * channels);
    parallel_for(count, threads, [&](Count i, int thread) {
      measure_piece(cursors[thread], meter.spectra_of(first + i),
                    std::span(sums).subspan(i * channels, channels));
    });
    meter.add(sums);
  }
  return meter.take();
}

std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                              const StoreWindow& window) {
  return std::make_unique<CpuDedisperser>(job, cleaning, window);
}

}  // namespace pleat::cpu
