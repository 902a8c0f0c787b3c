#include "backend/opencl/opencl_backend.hpp"

#include <algorithm>
#include <array>
#include <list>
#include <numeric>

#include "backend/opencl/allotment.hpp"
#include "backend/opencl/device_bank.hpp"
#include "backend/opencl/device_ladder.hpp"
#include "backend/opencl/device_passes.hpp"
#include "backend/opencl/direct_search.hpp"
#include "backend/opencl/ffa/ffa_search.hpp"
#include "backend/opencl/ffa/stacker.hpp"
#include "backend/opencl/fourier/fourier_search.hpp"
#include "backend/opencl/group_limits.hpp"
#include "backend/opencl/runtime/input_buffer.hpp"
#include "backend/opencl/spectra/device_spectra.hpp"
#include "plan/plan_parts.hpp"

namespace pleat {
namespace opencl {
namespace {

/// A plan whose groups fit the device, and whose threshold suits envelopes if they are wanted. It
/// is copied only if it must change.
class FittedPlan {
 public:
  FittedPlan(const Plan& plan, const Usage& usage, const DeviceInfo& device) : given_(plan) {
    const OpenclSettings settings = within_groups(plan.machine.opencl, device.max_group);
    if (settings == plan.machine.opencl && !usage.envelopes) return;
    changed_.emplace(plan).machine.opencl = settings;
    if (usage.envelopes) changed_->settings.threshold.snr_min = kEnvelopeSnr;
  }
  [[nodiscard]] const Plan& get() const { return changed_ ? *changed_ : given_; }

 private:
  const Plan& given_;
  std::optional<Plan> changed_;
};

class DeviceSearcher : public Searcher {
 public:
  DeviceSearcher(Device& device, FittedPlan fitted, Usage usage, const Allotment& allotment)
      : fitted_(std::move(fitted)),
        plan_(fitted_.get()),
        usage_(std::move(usage)),
        footprint_(allotment.footprint),
        dispatcher_(device, plan_.machine.opencl, usage_.timeline),
        preparation_(device, dispatcher_, plan_, footprint_.batch) {
    for (const PlanPart& own : parts_of(plan_)) {
      Part& part = parts_.emplace_back(Part{own, usage_.for_share(own.share())});
      const auto make = std::array{make_ffa_search, make_direct_search, make_fourier_search}.at(
          static_cast<std::size_t>(own.method()));
      part.search = make({device,
                          dispatcher_,
                          preparation_,
                          own.plan(),
                          part.usage,
                          footprint_,
                          allotment.work_bytes,
                          allotment.spare_bytes,
                          {own.first_trial(), plan_.trials()}});
    }
    if (usage_.envelopes) stacker_.emplace(device, dispatcher_);
    for (Count slot = 0; slot < footprint_.slots; ++slot) {
      slots_.push_back(
          std::make_unique<Slot>(device, dispatcher_, plan_, footprint_.batch, usage_.at_rest));
      slots_.back()->batch.envelopes =
          device.allocate<float>(usage_.envelopes ? footprint_.batch * plan_.trials() : 0);
      if (!usage_.from_bank || usage_.at_rest) continue;
      slots_.back()->resampler.emplace(device, dispatcher_,
                                       buffer_kind(plan_.machine.opencl, device.info()),
                                       footprint_.batch, plan_.shape.samples);
    }
  }

  [[nodiscard]] Footprint footprint() const override { return footprint_; }

  std::span<float> samples(Count slot) override {
    void* host = explained("mapping samples", [&] { return slots_[slot]->samples.host(); });
    return {static_cast<float*>(host), static_cast<size_t>(footprint_.batch * plan_.shape.samples)};
  }

  void upload(Count index, std::span<const SampleScale> scales) override {
    Slot& slot = *slots_[index];
    explained("uploading samples", [&] {
      send_scales(slot, scales);
      slot.uploads.push_back(
          slot.samples.send(bytes_of<float>(slot.batch.series * plan_.shape.samples)));
    });
  }

  void edit(Count index,
            const std::function<std::vector<SampleScale>(SeriesBank&)>& edit) override {
    Slot& slot = *slots_[index];
    explained("conditioning series", [&] {
      cl::WaitForEvents(slot.uploads);
      send_scales(slot, edit(slot.bank));
    });
  }

  void resample(Count index, const SeriesBank& bank, std::span<const RowToResample> rows) override {
    Slot& slot = *slots_[index];
    std::vector<SampleScale> scales(rows.size());
    std::ranges::transform(rows, scales.begin(), &RowToResample::scale);
    explained("resampling", [&] {
      const auto& from = dynamic_cast<const DeviceBank&>(bank);
      if (slot.resampler) {
        slot.resampler->resample(from, rows, slot.batch.samples);
      } else {
        slot.batch.samples = from.buffer();  // they are searched where they lie
        std::ranges::transform(rows, slot.rows.begin(), &RowToResample::row);
      }
      send_scales(slot, scales);
    });
  }

  void launch(Count index) override {
    Slot& slot = *slots_[index];
    const ScopedSpan span(usage_.timeline, "enqueue");
    explained("launching a search", [&] {
      for (const cl::Event& upload : std::exchange(slot.uploads, {})) dispatcher_.follow(upload);

      dispatcher_.clear(slot.batch.flat, slot.batch.series);
      for (const Part& part : parts_) part.search->launch(index, slot.batch);
      slot.done = dispatcher_.read(slot.batch.flat, 0, slot.batch.series, slot.flat.as<uint>());
      dispatcher_.flush();
    });
  }

  std::vector<SeriesResult> collect(Count index) override {
    Slot& slot = *slots_[index];
    std::vector<SeriesResult> results(slot.batch.series);
    explained("collecting peaks", [&] {
      for (;; launch(index)) {
        dispatcher_.wait(slot.done);
        const ScopedSpan span(usage_.timeline, "collect");
        if (collect_parts(index, results)) break;
        if (usage_.progress) usage_.progress(-static_cast<double>(slot.batch.series));
      }
    });
    for (Count series = 0; series < slot.batch.series; ++series) {
      if (slot.flat.as<cl_uint>()[series] != 0) results[series] = {.flat = true};
    }
    return results;
  }

  void fetch(Count index, Count series, std::span<float> samples) override {
    explained("downloading a series", [&] {
      dispatcher_.fetch(slots_[index]->batch.samples.handle,
                        slots_[index]->rows[series] * bytes_of<float>(std::ssize(samples)),
                        bytes_of<float>(std::ssize(samples)), samples.data());
    });
  }

  void add_evidence(Count index, Count series, const SeriesResult& /*result*/,
                    std::span<const EvidenceTarget> targets) override {
    explained("stacking", [&] {
      for (const EvidenceTarget& target : targets)
        stacker_.value().add(slots_[index]->batch.envelopes, series * plan_.trials(), target);
    });
  }

  void finish() override {
    explained("finishing a search", [&] { dispatcher_.finish(); });
    for (const auto& slot : slots_)
      slot->batch.samples = slot->samples.as<float>();  // frees a bank
  }

 private:
  struct Part {
    PlanPart of_plan;
    Usage usage;
    std::unique_ptr<SearchMethod> search;
  };

  struct Slot {
    Slot(const Device& device, Dispatcher& dispatcher, const Plan& plan, Count series, bool at_rest)
        : samples(device, dispatcher, buffer_kind(plan.machine.opencl, device.info()),
                  bytes_of<float>(at_rest ? 1 : series * plan.shape.samples)),
          scales(device, dispatcher, buffer_kind(plan.machine.opencl, device.info()),
                 bytes_of<ScaleRecord>(series)),
          flat(device, dispatcher, bytes_of<cl_uint>(series)),
          batch{samples.as<float>(), scales.as<ScaleRecord>(), device.allocate<cl_uint>(series)},
          bank(device, batch.samples, plan.shape.samples),
          rows(series) {
      std::iota(rows.begin(), rows.end(), 0);
    }

    InputBuffer samples;
    InputBuffer scales;
    PinnedMemory flat;
    Batch batch;
    DeviceBank bank;          // of the same samples
    std::vector<Count> rows;  // where each series lies among the batch's samples
    std::optional<Resampler> resampler;
    std::vector<cl::Event> uploads;
    cl::Event done;
  };

  bool collect_parts(Count slot, std::vector<SeriesResult>& results) {
    return std::ranges::all_of(parts_, [&](const Part& part) {
      std::vector<SeriesResult> found(results.size());
      if (!part.search->collect(slot, found)) return false;
      for (std::size_t i = 0; i < results.size(); ++i)
        part.of_plan.add_to(results[i], std::move(found[i]));
      return true;
    });
  }

  void send_scales(Slot& slot, std::span<const SampleScale> scales) const {
    slot.batch.series = std::ssize(scales);
    std::transform(
        scales.begin(), scales.end(), slot.rows.begin(),
        static_cast<ScaleRecord*>(slot.scales.host()),
        [&](const SampleScale& scale, Count row) { return scale_record(scale, row, plan_); });
    slot.batch.skews.resize(scales.size());
    std::ranges::transform(scales, slot.batch.skews.begin(), &SampleScale::skew);
    slot.uploads = {slot.scales.send(bytes_of<ScaleRecord>(slot.batch.series))};
  }

  FittedPlan fitted_;
  const Plan& plan_;
  Usage usage_;
  Footprint footprint_;
  Dispatcher dispatcher_;
  Preparation preparation_;
  std::list<Part> parts_;
  std::optional<Stacker> stacker_;
  std::vector<std::unique_ptr<Slot>> slots_;
};

class OpenclBackend : public Backend {
 public:
  explicit OpenclBackend(DeviceInfo info) : listed_(std::move(info)) {}

  [[nodiscard]] std::string name() const override { return "opencl"; }
  [[nodiscard]] std::string device() const override { return info().name; }

  [[nodiscard]] Footprint footprint(const Plan& plan, const Usage& usage) const override {
    return allot(FittedPlan(plan, usage, info()).get(), usage, info()).footprint;
  }

  [[nodiscard]] Count least_bytes(const Plan& plan, const Usage& usage) const override {
    return opencl::least_bytes(FittedPlan(plan, usage, info()).get(), usage, info());
  }

  /// Scaled by compute units from an H100, or from PoCL on a processor.
  [[nodiscard]] double estimate_seconds(const Plan& plan) const override {
    // By method, for a unit of work; a transformed sample counts as so many of those.
    constexpr std::array kOnGpu{8e-10, 5e-11, 1.5e-10};
    constexpr std::array kOnProcessor{2e-8, 1e-9, 2e-8};
    constexpr Count kTransformWork = 16;
    double seconds = 0;
    for (const PlanPart& part : parts_of(plan)) {
      const Count transformed = part.plan().ranges.front().fourier.spectrum.size;
      seconds +=
          static_cast<double>(part.plan().work() + kTransformWork * transformed) *
          (info().is_gpu ? kOnGpu : kOnProcessor).at(static_cast<std::size_t>(part.method()));
    }
    return seconds / static_cast<double>(info().compute_units);
  }

  std::unique_ptr<Searcher> prepare(const Plan& plan, const Usage& usage) override {
    return setting_up("setting up the device", [&] {
      FittedPlan own(plan, usage, info());
      const Allotment allotment = allot(own.get(), usage, info());
      Device& device = opened(usage.timeline);
      const ScopedSpan span(usage.timeline, "set up");
      return std::make_unique<DeviceSearcher>(device, std::move(own), usage, allotment);
    });
  }

  [[nodiscard]] Capacity capacity() const override {
    return {device_memory(info()), info().max_buffer_bytes, !info().is_gpu || info().is_processor};
  }

  std::unique_ptr<SeriesBank> make_bank(Count rows, Count length) override {
    return explained("making room for series",
                     [&] { return std::make_unique<DeviceBank>(opened(nullptr), rows, length); });
  }

  std::unique_ptr<SeriesPasses> make_passes(const PassesJob& job) override {
    return setting_up("setting up conditioning",
                      [&] { return make_device_passes(opened(job.timeline), job); });
  }

  std::unique_ptr<BurstFinder> make_burst_finder(const OpenclSettings& settings,
                                                 Timeline* timeline) override {
    return setting_up("setting up the search for bursts", [&] {
      return make_device_ladder(opened(timeline), within_groups(settings, info().max_group),
                                timeline);
    });
  }

  std::vector<CellStatistics> measure_cells(const SpectraJob& job, Count block) override {
    return setting_up("measuring spectra", [&] {
      return opencl::measure_cells(opened(job.timeline), fitted(job), block);
    });
  }

  std::unique_ptr<Dedisperser> make_dedisperser(const SpectraJob& job, const Cleaning& cleaning,
                                                const StoreWindow& window) override {
    return setting_up("setting up dedispersion", [&] {
      return opencl::make_dedisperser(opened(job.timeline), fitted(job), cleaning, window);
    });
  }

  void close() override {
    const std::scoped_lock lock(mutex_);
    device_.reset();
  }

  void prove() {
    setting_up("trying the device", [&] {
      Device& device = opened(nullptr);
      const Count group = fitting_group(info(), 64);
      Kernel<Buffer<uint>> probe;
      device.build(probe, ProgramSpec{.files = {"probe.cl"}}.define("GROUP", group), "probe",
                   group);
      const Buffer<uint> buffer = device.allocate<uint>(group);
      std::vector<uint> numbers(group);
      Dispatcher dispatcher(device, {}, nullptr);
      dispatcher.run(probe, {1, group}, buffer);
      dispatcher.wait(dispatcher.read(buffer, 0, group, numbers.data()));
      if (numbers.front() != group - 1) throw RunError("a small kernel gave a wrong result");
    });
  }

 private:
  [[nodiscard]] SpectraJob fitted(SpectraJob job) const {
    job.opencl = within_groups(job.opencl, info().max_group);
    return job;
  }

  /// A kernel's own limit on its groups is known only once it is built. If one is too low, all is
  /// set up again within it.
  template <typename Work>
  std::invoke_result_t<Work> setting_up(std::string_view doing, const Work& work) {
    while (true) {
      const Count limit = info().max_group;
      try {
        return explained(doing, work);
      } catch (const LimitError&) {
        if (info().max_group == limit) throw;
      }
    }
  }

  [[nodiscard]] const DeviceInfo& info() const {
    const std::scoped_lock lock(mutex_);
    return device_ ? device_->info() : listed_;
  }

  Device& opened(Timeline* timeline) {
    const std::scoped_lock lock(mutex_);
    if (!device_) {
      const ScopedSpan span(timeline, "open device");
      device_.emplace(listed_);
    }
    return *device_;
  }

  DeviceInfo listed_;
  mutable std::mutex mutex_;
  std::optional<Device> device_;
};

}  // namespace
}  // namespace opencl

std::unique_ptr<Backend> make_opencl_backend(const DeviceInfo& device) {
  return std::make_unique<opencl::OpenclBackend>(device);
}

std::unique_ptr<Backend> make_proven_opencl_backend(const DeviceInfo& device) {
  auto backend = std::make_unique<opencl::OpenclBackend>(device);
  backend->prove();
  return backend;
}

}  // namespace pleat
