#include "residual/spectra_store.hpp"

#include <numeric>

#include "base/log.hpp"
#include "base/maths/likelihood.hpp"
#include "clean/spectra/flagging.hpp"
#include "clean/spectra/mended_spectra.hpp"
#include "clean/spectra/probe.hpp"
#include "clean/spectra/undispersed.hpp"
#include "plan/radiometer.hpp"
#include "residual/store_cutouts.hpp"
#include "residual/store_folds.hpp"

namespace pleat {
namespace {

/// Of a bank. Each bank reads the whole store, which a device can do no faster than it makes 256
/// series that are as long.
constexpr Count kAmpleRowsOnHost = 64;
constexpr Count kAmpleRowsOnDevice = 256;
/// Dedispersed series have a mean near 0 and a variance near 1.
constexpr SampleScale kDedispersedScale{.gain = 1.0F / 16};

/// Samples of the store: all of it, and the narrowest window that will do.
Bounds<Count> window_widths(const Observation& observation) {
  const SpectraHeader& header = observation.spectra->header();
  const Count decimation = observation.store_decimation();
  const Count samples = header.observation.shape.samples;
  // A fold needs its sweep, and then the longest coadd.
  Bounds<Count> widths{(samples - spectra_left(header, observation.most_dm)) / decimation +
                           (Count{2} << kMostCoaddBits),
                       samples / decimation};
  for (const RangeGroup* group : observation.all_groups()) {
    // A rough plan reaches at least as far.
    const DedispersionPlan& plan =
        group->rough_dedispersion ? *group->rough_dedispersion : *group->dedispersion;
    const Count factor = plan.request().factor;
    // A narrower window would spend nearly all its time reading the same spectra again.
    widths = {std::max(widths.min, plan.reach() + plan.reach() / 8 + 64 * factor),
              std::max(widths.max, plan.shape().samples * factor + plan.reach())};
  }
  return widths;
}

const Mask* mask_of(const Observation& observation) {
  return observation.mask ? &*observation.mask : nullptr;
}

double channel_gain(const SeriesHeader& header) {
  return radiometer_gain(header.band.value().channel_width, header.shape.tsamp);
}

/// By channel.
std::vector<std::int32_t> good_cells(const Cleaning& weights, Count channels) {
  std::vector<std::int32_t> good(channels);
  for (auto block = weights.flagged.begin(); block != weights.flagged.end(); block += channels) {
    for (Count c = 0; c < channels; ++c) good[c] += block[c] == 0 ? 1 : 0;
  }
  return good;
}

/// Flagged and missing samples have no signal.
std::vector<double> row_gains(const SpectraHeader& header, const Cleaning& weights) {
  const Count channels = header.channels();
  const std::vector<std::int32_t> good = good_cells(weights, channels);
  const double each = channel_gain(header.observation) * (1 - weights.summary.share) *
                      static_cast<double>(channels) / std::reduce(good.begin(), good.end(), 0.0);
  std::vector<double> gains;
  for (const Count channel : channels_by_row(header)) gains.push_back(each * good[channel]);
  return gains;
}

/// The channels with enough flagged cells to show it, if those all kept to a share of the turn.
std::vector<Count> often_flagged(const Cleaning& weights, double share) {
  const Count channels = weights.summary.channels;
  std::vector<Count> often;
  for (Count c = 0; const std::int32_t good : good_cells(weights, channels)) {
    const auto bad = static_cast<double>(weights.summary.blocks - good);
    if (is_shown(gain_of_hits(bad, bad, share), static_cast<double>(channels))) often.push_back(c);
    ++c;
  }
  return often;
}

void log_flags(const FlagSummary& flagged) {
  log::info("flagged {:.2f}% of the data, with {} of {} channels and {} of {} time blocks",
            100 * flagged.share, flagged.flagged_channels, flagged.channels, flagged.flagged_blocks,
            flagged.blocks);
}

}  // namespace

StorePlan plan_store(const Observation& observation, const Machine& machine) {
  const SpectraHeader& header = observation.spectra->header();
  StorePlan store{.memory = {.ledger = machine.ledger()},
                  .window = {.decimation = observation.store_decimation()}};
  Ledger& ledger = store.memory.ledger;
  const Capacity capacity = ledger.backend();
  const Count total = ledger.left(Memory::backend);
  store.memory.ample_rows = capacity.is_host ? kAmpleRowsOnHost : kAmpleRowsOnDevice;

  const Count cells =
      ceil_div(header.observation.shape.samples, flagging_block(observation)) * header.channels();
  const Count smallest = header.spectrum_bytes() * std::max(kRunSpectra, store.window.decimation);
  const Count all_bytes = header.spectrum_bytes() * header.observation.shape.samples;
  // A device is sent large pieces, but a thread works on one that its cache holds.
  const Count ample = (capacity.is_host ? std::min(8, machine.threads) : 8) * (8 * kMebibyte);
  store.buffer_bytes = std::max(smallest, std::min({std::min(total, ledger.left(Memory::host)) / 24,
                                                    ample, all_bytes + 4 * kMebibyte}));
  // The cells are measured before the store is made.
  const bool mends = observation.settings.clean.mend;
  Ledger(ledger).lease(Memory::host,
                       4 * store.buffer_bytes + bytes_of<CellStatistics>((mends ? 5 : 2) * cells));

  store.subband_bytes =
      std::max(store.buffer_bytes, std::min({total / 32, 256 * kMebibyte, all_bytes / 8}));
  // A cell has a flag and a fill, and may have four floats of drift.
  const Count overhead = 2 * store.buffer_bytes + store.subband_bytes + (mends ? 21 : 5) * cells;
  const Count column = bytes_of<std::int16_t>(header.channels());
  const Count widest = std::min((total - overhead) / 3 * 2, capacity.largest_buffer) / column;
  const auto [least_width, whole_width] = window_widths(observation);
  store.memory.is_whole = whole_width <= widest;
  if (!store.memory.is_whole && least_width > widest) {
    throw LimitError(
        "holding one dispersion sweep takes {} MiB and {} MiB are free for it; raise "
        "memory.limit_mb or dedisperse.decimation, or search lower DMs",
        ceil_div(least_width * column, kMebibyte), std::max<Count>(0, widest * column / kMebibyte));
  }
  // When the files must be read for each bank, memory is better spent on the bank.
  store.window.width =
      store.memory.is_whole
          ? whole_width
          : std::max(least_width,
                     std::min(8 * least_width + store.buffer_bytes / column, widest / 2));
  const Count bytes = overhead + store.window.width * column;
  ledger.lease(Memory::backend, bytes);
  if (!capacity.is_host) ledger.lease(Memory::host, 2 * store.buffer_bytes);  // for staging
  store.keeps_spectra = store.memory.is_whole &&
                        all_bytes <= std::min(total / 4 * 3 - bytes, capacity.largest_buffer);
  return store;
}

bool suppresses(const Observation& observation) {
  return observation.is_filterbank() && can_suppress(observation.spectra->header()) &&
         observation.is_searched() && observation.settings.subtract.modes > 0;
}

Count flagging_block(const Observation& observation) {
  return choose_block(observation.spectra->header(), observation.settings.clean,
                      mask_of(observation));
}

Cleaning weights_from(std::span<const CellStatistics> cells, const Observation& observation,
                      int threads, const OffPulse* off_pulse) {
  const CleanSettings& settings = observation.settings.clean;
  const SpectraHeader& header = observation.spectra->header();
  // Too few channels to suppress in may still hold a burst. Its rivals are mended in the series.
  const bool spares =
      suppresses(observation) || (observation.bursts && settings.mend && !can_suppress(header));
  return decide_cleaning(header, flagging_block(observation), cells, settings, mask_of(observation),
                         threads, settings.mend, spares ? Broadband::spared : Broadband::flagged,
                         off_pulse);
}

Cleaning measure_weights(const Observation& observation, const Machine& machine,
                         std::shared_ptr<KeptSpectra>& kept) {
  const StorePlan store = plan_store(observation, machine);
  Reading reading = choose_reading(*observation.spectra, observation.settings.clean.mend);
  const auto mended =
      std::make_shared<MendedSpectra>(*observation.spectra, reading, machine.threads);
  if (store.keeps_spectra) kept = std::make_shared<KeptSpectra>(KeptSpectra{mended});
  SpectraJob job = store.job(*mended, machine);
  job.kept = kept.get();
  const std::vector<CellStatistics> cells =
      machine.backend.measure_cells(job, flagging_block(observation));
  // Later passes need not look for losses where there are none. They then read other values.
  if (reading.marks_lost && !mended->has_lost()) kept.reset();
  reading.marks_lost = mended->has_lost();

  const ScopedSpan span(machine.timeline, "flag");
  Cleaning decided = weights_from(cells, observation, machine.threads);
  decided.reading = std::move(reading);
  if (decided.reading.marks_lost)
    log::info("runs of one value are taken for lost data, and count as missing");
  if (!decided.drift.empty()) log::info("the noise level changes with time, and is followed");
  log_flags(decided.summary);
  return decided;
}

std::optional<Cleaning> reweigh(const Observation& observation, const Machine& machine,
                                const Cleaning& weights, const PulseWindow& window) {
  const std::vector<Count> channels = often_flagged(weights, window.share());
  if (channels.empty()) return std::nullopt;
  const MendedSpectra spectra(*observation.spectra, weights.reading, machine.threads);
  const std::vector<CellStatistics> cells = machine.backend.measure_cells(
      plan_store(observation, machine).job(spectra, machine), weights.block);
  const ScopedSpan span(machine.timeline, "flag");
  const OffPulse off_pulse =
      measure_off_pulse(spectra, weights.block, window, channels, cells, machine.threads);
  Cleaning decided = weights_from(cells, observation, machine.threads, &off_pulse);
  if (decided.given_back == 0) return std::nullopt;
  decided.reading = weights.reading;
  log::info("some of the flagged data hold a bright source's pulses, and are given back");
  log_flags(decided.summary);
  return decided;
}

SpectraStore::SpectraStore(const Observation& observation, const Machine& machine,
                           const Cleaning& weights, std::shared_ptr<KeptSpectra> kept)
    : observation_(observation),
      machine_(machine),
      weights_(weights),
      layout_(observation.spectra->header(), weights, observation.store_decimation()),
      gains_(row_gains(observation.spectra->header(), weights)),
      kept_(std::move(kept)) {
  // The ledger counts no copy of the recorded spectra, so it must go before a scan takes memory.
  if (kept_ && kept_->buffer.has_value())
    naming_file(observation.files.front(), [&] { make_dedisperser(); });
}

std::vector<MadeSeries> SpectraStore::fill(const Without& without, const RangeGroup& group,
                                           std::span<const Count> members, SeriesBank& bank,
                                           int /*threads*/) {
  const std::scoped_lock lock(filling_);
  dedisperser(without).dedisperse(*group.dedispersion, members, bank);
  return std::vector<MadeSeries>(members.size(), {.scale = kDedispersedScale});
}

FoldPlan SpectraStore::plan_fold(Count series, const Guess& guess, Count subints) const {
  Guess within = guess;
  within.dm = std::min(guess.dm, observation_.most_dm);
  const double smear = within.dm * layout_.lag(std::min<Count>(1, layout_.rows() - 1));
  return pleat::plan_fold(within, layout_.shape(), layout_.sums(within.dm, 1, 0).coadds, smear,
                          subints, observation_.inputs[series].value().delays);
}

void SpectraStore::fold(const Without& without, std::span<const FoldRequest> requests,
                        Count subbands, const FoldRoom& room, const CubeSink& sink) {
  double kept = 1;
  for (const Interval& blank : without->blanks)
    kept -= static_cast<double>(blank.size()) / static_cast<double>(layout_.shape().samples);
  const auto with_gains = [&](Count place, Cube& cube) {
    const Count count = std::ssize(cube.subbands);
    for (Count f = 0; f < count; ++f) {
      Subband& own = cube.subbands[f];
      const Interval rows = layout_.rows_of(count - 1 - f, count);
      own.gain = kept * pulses::weight_at(own.frequency, cube.plan.spectral_index) *
                 std::reduce(gains_.begin() + rows.begin, gains_.begin() + rows.end);
    }
    // A channel's scale is the median over the blocks, and a usual one has a whole number of
    // pulses.
    const SeriesHeader& header = observation_.spectra->header().observation;
    const double turns =
        static_cast<double>(weights_.block) * header.shape.tsamp / cube.plan.guess.period;
    cube.own_scale = std::pow(channel_gain(header), 2) * std::round(turns) / turns;
    sink(place, cube);
  };
  fold_store(dedisperser(without), layout_, requests, subbands, room.bytes, machine_, with_gains);
}

std::vector<Cutout> SpectraStore::cut(const Without& without,
                                      std::span<const CutoutRequest> requests,
                                      const FoldRoom& /*room*/) {
  return cut_store(dedisperser(without), layout_, observation_.spectra->header().observation,
                   requests);
}

Dedisperser& SpectraStore::dedisperser(const Without& without) {
  if (!dedisperser_) make_dedisperser();
  if (std::exchange(taken_out_, without) != without) dedisperser_->take_out(*without);
  return *dedisperser_;
}

void SpectraStore::make_dedisperser() {
  const StorePlan store = plan_store(observation_, machine_);
  spectra_ = kept_ ? kept_->source
                   : std::make_shared<MendedSpectra>(*observation_.spectra, weights_.reading,
                                                     machine_.threads);
  SpectraJob job = store.job(*spectra_, machine_);
  job.kept = kept_.get();
  dedisperser_ = machine_.backend.make_dedisperser(job, weights_, store.window);
}

}  // namespace pleat
