#include "search/sources/dedispersed_series.hpp"

#include "base/log.hpp"
#include "base/memory.hpp"
#include "clean/spectra/flagging.hpp"
#include "clean/spectra/mended_spectra.hpp"
#include "clean/spectra/probe.hpp"
#include "formats/lists/rfifind_mask.hpp"

namespace pleat {
namespace {

/// Enough that the wait between one bank and the next, and the sub-bands made twice, cost little.
constexpr Count kAmpleRows = 64;
/// Dedispersed series have a mean near 0 and a variance near 1.
constexpr SampleScale kDedispersedScale{.gain = 1.0F / 16};

/// A window holds this much more than the greatest DM's sweep, and then the longest step.
constexpr double kSweepMargin = 1.1;

bool folds_store(const Observation& observation) {
  return observation.is_searched() && !observation.settings.is_plain();
}

double most_dm(const Observation& observation) {
  return kSweepMargin * observation.inputs.back().value().dm.value();
}

class DedispersingFeed : public SeriesFeed {
 public:
  DedispersingFeed(const Observation& observation, const Decisions& decisions,
                   const Machine& machine)
      : observation_(observation),
        source_(DedispersedSource::of(observation)),
        cleaning_(decisions.cleaning.value()),
        kept_(decisions.kept),
        machine_(machine) {}

  std::vector<MadeSeries> fill(const RangeGroup& group, std::span<const Count> members,
                               SeriesBank& bank, int /*threads*/) override {
    dedisperser().dedisperse(*group.dedispersion, members, bank);
    return std::vector<MadeSeries>(members.size(), {.scale = kDedispersedScale});
  }

  void take_out(const Subtraction& subtraction) override { dedisperser().take_out(subtraction); }

  /// A plain search, and a fold at a named period, read the files again at full resolution.
  std::unique_ptr<FoldSource> folds(const Subtraction& subtraction) override {
    if (folds_store(observation_)) return store_folds(store().value(), subtraction);
    dedisperser_.reset();
    return spectra_folds(*source_.spectra(), cleaning_);
  }

  std::optional<SpectraStore> store() override {
    const Count decimation = observation_.groups.front().dedispersion->request().store_decimation;
    return SpectraStore{dedisperser(),
                        StoreLayout(source_.spectra()->header(), cleaning_, decimation),
                        most_dm(observation_), ceil_div(cleaning_.block, decimation)};
  }

 private:
  Dedisperser& dedisperser() {
    if (dedisperser_) return *dedisperser_;
    const DedispersedSource::Store store = source_.store(observation_, machine_);
    spectra_ = kept_ ? kept_->source
                     : std::make_shared<MendedSpectra>(*source_.spectra(), cleaning_.reading);
    SpectraJob job = DedispersedSource::job(*spectra_, store, machine_);
    job.kept = kept_.get();
    dedisperser_ = machine_.backend.make_dedisperser(job, cleaning_, store.window);
    return *dedisperser_;
  }

  const Observation& observation_;
  const DedispersedSource& source_;
  const Cleaning& cleaning_;
  std::shared_ptr<KeptSpectra> kept_;
  Machine machine_;
  std::shared_ptr<const SpectrumSource> spectra_;
  std::unique_ptr<Dedisperser> dedisperser_;
};

}  // namespace

DedispersedSource::Store DedispersedSource::store(const Observation& observation,
                                                  const Machine& machine) const {
  const SpectraHeader& header = spectra_->header();
  const Capacity capacity = machine.backend.capacity();
  const Count total = memory_budget(machine.settings.memory_mb, capacity.bytes);
  const Count host = memory_budget(machine.settings.memory_mb, host_memory());

  Store store{.memory = {.makes_on_host = false, .ample_rows = kAmpleRows}};
  Count whole_width = 0;
  Count least_width = 0;
  for (const RangeGroup& group : observation.groups) {
    const DedispersionPlan& plan = *group.dedispersion;
    const Count factor = plan.request().factor;
    store.window.decimation = plan.request().store_decimation;
    whole_width = std::max(whole_width, plan.shape().samples * factor + plan.reach());
    // A narrower window would spend nearly all its time reading the same spectra again.
    least_width = std::max(least_width, plan.reach() + plan.reach() / 8 + 64 * factor);
  }

  if (folds_store(observation)) {
    const Count decimation = store.window.decimation;
    const Count samples = header.observation.shape.samples;
    const Count sweep = (samples - spectra_left(header, most_dm(observation))) / decimation;
    whole_width = std::max(whole_width, samples / decimation);
    least_width = std::max(least_width, sweep + (Count{2} << kMostStepBits));
  }

  const Count cells =
      ceil_div(header.observation.shape.samples, block(observation.settings.clean)) *
      header.channels();
  const Count smallest = header.spectrum_bytes() * std::max(kRunSpectra, store.window.decimation);
  const Count all_bytes = header.spectrum_bytes() * header.observation.shape.samples;
  store.buffer_bytes = std::max(
      smallest, std::min({std::min(total, host) / 24, 64 * kMebibyte, all_bytes + 4 * kMebibyte}));
  const bool mends = observation.settings.mends();
  require_memory(4 * store.buffer_bytes + bytes_of<CellStatistics>((mends ? 5 : 2) * cells), host,
                 "host");

  // A cell has a flag and a fill, and may have four floats of drift.
  const Count overhead = 3 * store.buffer_bytes + (mends ? 21 : 5) * cells;
  const Count column = bytes_of<std::int16_t>(header.channels());
  const Count widest = std::min((total - overhead) / 3 * 2, capacity.largest_buffer) / column;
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
  store.memory.staging_bytes = 2 * store.buffer_bytes;
  store.memory.bytes = overhead + store.window.width * column;
  store.keeps_spectra =
      store.memory.is_whole &&
      all_bytes <= std::min(total / 2 - store.memory.bytes, capacity.largest_buffer);
  return store;
}

// From one core's measured rates: 1 GB/s to clean, and 8e9 additions a second. A GPU waits only for
// the host to read.
double DedispersedSource::estimate_seconds(const Observation& observation,
                                           const Machine& machine) const {
  const SpectraHeader& header = spectra_->header();
  double additions = 0;
  for (const RangeGroup& group : observation.groups) {
    additions += group.dedispersion->additions() * static_cast<double>(group.shape.samples) *
                 static_cast<double>(group.series.size());
  }
  const auto bytes =
      static_cast<double>(header.spectrum_bytes() * header.observation.shape.samples);
  const double rate = machine.backend.capacity().is_host ? 8e9 * machine.threads : 1e12;
  return 2 * bytes / 1e9 / machine.threads + additions / rate;
}

SpectraJob DedispersedSource::job(const SpectrumSource& spectra, const Store& store,
                                  const Machine& machine) {
  return {spectra, machine.settings.opencl, store.buffer_bytes, machine.threads, machine.timeline};
}

Count DedispersedSource::block(const CleanSettings& settings) const {
  return choose_block(spectra_->header(), settings, mask_ ? &*mask_ : nullptr);
}

Cleaning DedispersedSource::cleaning(std::span<const CellStatistics> cells,
                                     const Observation& observation, int threads) const {
  const Settings& settings = observation.settings;
  return decide_cleaning(spectra_->header(), block(settings.clean), cells, settings.clean,
                         mask_ ? &*mask_ : nullptr, threads, settings.mends(),
                         suppresses(observation) ? Broadband::spared : Broadband::flagged);
}

Decisions DedispersedSource::decide(const Observation& observation, const Machine& machine) const {
  const Settings& settings = observation.settings;
  const Store own = store(observation, machine);
  Reading reading = choose_reading(*spectra_, settings.mends());
  const auto mended = std::make_shared<MendedSpectra>(*spectra_, reading);
  auto kept = own.keeps_spectra ? std::make_shared<KeptSpectra>(KeptSpectra{mended}) : nullptr;
  SpectraJob measuring = job(*mended, own, machine);
  measuring.kept = kept.get();
  const std::vector<CellStatistics> cells =
      machine.backend.measure_cells(measuring, block(settings.clean));
  // Later passes need not look for losses where there are none. They then read other values.
  if (reading.marks_lost && !mended->has_lost()) kept.reset();
  reading.marks_lost = mended->has_lost();
  const ScopedSpan span(machine.timeline, "flag");
  Decisions decisions{.cleaning = cleaning(cells, observation, machine.threads), .kept = kept};
  Cleaning& decided = decisions.cleaning.value();
  decided.reading = std::move(reading);
  if (decided.reading.marks_lost)
    log::info("runs of one value are taken for lost data, and count as missing");
  if (!decided.drift.empty()) log::info("the noise level changes with time, and is followed");
  const FlagSummary& flagged = decided.summary;
  log::info("flagged {:.2f}% of the data, with {} of {} channels and {} of {} time blocks",
            100 * flagged.share, flagged.flagged_channels, flagged.channels, flagged.flagged_blocks,
            flagged.blocks);
  return decisions;
}

std::unique_ptr<SeriesFeed> DedispersedSource::open(const Observation& observation,
                                                    const Decisions& decisions,
                                                    const Machine& machine) const {
  return std::make_unique<DedispersingFeed>(observation, decisions, machine);
}

Observation observe_spectra(std::shared_ptr<const SpectrumSource> spectra, const Intent& intent,
                            std::vector<std::string> files) {
  const SpectraHeader& header = spectra->header();
  const std::string& path = header.observation.path;
  const Settings& settings = intent.settings;
  std::optional<Mask> mask;
  if (!intent.side_files.mask.empty()) mask = read_rfifind_mask(intent.side_files.mask, header);
  if (files.empty()) files = {path};
  Observation observation{
      .settings = settings,
      .source = std::make_shared<DedispersedSource>(std::move(spectra), std::move(mask)),
      .files = std::move(files),
      .is_one_whole = true};

  std::vector<std::string> warnings;
  naming_file(path, [&] {
    const DmSchedule found = intent.purpose == Purpose::search
                                 ? search_groups(header, settings, warnings)
                                 : dedispersion_groups(header, settings);
    for (const double dm : found.dms) observation.inputs.emplace_back(header.observation)->dm = dm;
    for (const RangeGroup& group : found.groups)
      observation.groups.push_back(scheduled(group, observation.plan_of(group), settings));
  });
  for (const std::string& warning : warnings) log::warning("{}: {}", path, warning);
  complete(observation, intent);
  return observation;
}

}  // namespace pleat
