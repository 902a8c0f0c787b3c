#include "backend/opencl/allotment.hpp"

#include "backend/opencl/device_bank.hpp"
#include "backend/opencl/direct_search.hpp"
#include "backend/opencl/ffa/needs.hpp"
#include "backend/opencl/ffa/precision.hpp"
#include "backend/opencl/fourier/fourier_search.hpp"
#include "base/memory.hpp"
#include "plan/plan_parts.hpp"

namespace pleat::opencl {
namespace {

/// One batch is read while one is uploaded and one is searched.
constexpr Count kMostSlots = 3;

/// Enough series that the small kernels and the round trips to the host cost little beside the
/// folds. Conditioning takes several trips, of about 2 ms in all.
Count preferred_batch(const Plan& plan, const Usage& usage, const DeviceInfo& device) {
  const bool is_fourier = plan.ranges.front().is_fourier();
  const Count on_gpu = (plan.is_direct() ? Count{400} : Count{6}) * 1'000'000'000;
  const Count work = device.is_gpu ? on_gpu : (plan.is_direct() ? 100 : 20) * 1'000'000;
  const Count sharing =
      series_per_word(is_fourier ? fourier_precision(plan, device) : first_precision(plan, device));
  const Count by_work = sharing * ceil_div(is_fourier ? 2 * work : work, plan.work());
  const Count series_bytes = bytes_of<float>(plan.shape.samples);
  // Pinning the host memory for a series takes as long as searching ten, so only a long run can
  // afford much.
  const Count pinned = std::max(64 * kMebibyte / series_bytes, usage.series / 128);
  // The Fourier domain takes a fifth of the tree's time, which the trips would exceed.
  const Count most = is_fourier ? std::max<Count>(4, 512 * kMebibyte / series_bytes)
                                : 256 * kMebibyte / series_bytes;
  const Count by_size = std::min(most, usage.from_bank ? usage.series : pinned);
  return round_up(std::clamp<Count>(std::min(by_work, by_size), 1, 256), sharing);
}

/// What some batches take, with the work cut as fine as it can be.
struct Demand {
  Needs needs;
  Count workspaces = 0;
  Count fixed = 0;  // device bytes, besides the workspace
  Count least = 0;  // and with it
  Count largest_buffer = 0;
  Count host_bytes = 0;
};

Demand demand_of(const Plan& plan, const Usage& usage, const DeviceInfo& device, Count batch,
                 Count slots) {
  const Count series_bytes = bytes_of<float>(plan.shape.samples);
  const bool staged =
      !usage.from_bank && buffer_kind(plan.machine.opencl, device) != BufferKind::mapped;
  const Count slot_bytes =
      usage.at_rest
          ? 0
          : series_bytes + (usage.from_bank ? Resampler::bytes_per_series(plan.shape.samples) : 0);
  Needs needs;
  Count workspaces = 0;
  for (const PlanPart& part : parts_of(plan)) {
    const auto needs_of = std::array{ffa_needs, direct_needs, fourier_needs}.at(
        static_cast<std::size_t>(part.method()));
    const Needs own = needs_of(part.plan(), usage, device, slots);
    needs.add(own);
    if (part.method() != Method::fourier) workspaces += ceil_div(batch, own.series_per_workspace);
  }
  workspaces = std::max<Count>(workspaces, 1);
  const Count fixed = needs.shared + batch * (needs.per_series + slots * slot_bytes +
                                              Preparation::bytes_per_series(plan));
  return {
      .needs = needs,
      .workspaces = workspaces,
      .fixed = fixed,
      .least = fixed + workspaces * needs.least_work,
      .largest_buffer = std::max(workspaces * needs.least_work,
                                 batch * std::max(needs.per_series, series_bytes + 4096)),
      .host_bytes = slots * ((staged ? batch * series_bytes : 0) + periodogram_bytes(plan, usage))};
}

/// The settings' batch, or else `otherwise`.
Count batch_for(const Plan& plan, const Usage& usage, Count otherwise) {
  return std::min(usage.periodograms ? 1 : plan.machine.opencl.batch.value_or(otherwise),
                  usage.series);
}

}  // namespace

Count device_memory(const DeviceInfo& device) {
  return device.shares_host_memory ? std::min(device.global_bytes, host_memory())
                                   : device.global_bytes;
}

Count least_bytes(const Plan& plan, const Usage& usage, const DeviceInfo& device) {
  const Demand demand = demand_of(plan, usage, device, batch_for(plan, usage, 1), 1);
  return std::max(demand.least, demand.host_bytes);
}

Allotment allot(const Plan& plan, const Usage& usage, const DeviceInfo& device) {
  const OpenclSettings& settings = plan.machine.opencl;
  if (settings.queue == QueueOrder::out_of_order && !device.has_out_of_order_queue) {
    throw LimitError("opencl.queue is out_of_order, but {} has only in-order queues", device.name);
  }
  Ledger ledger(plan.machine.memory_mb, {.bytes = device_memory(device), .is_host = false});
  const Count budget = ledger.left(Memory::backend);
  const Count host_budget = ledger.left(Memory::host);
  const Count series_bytes = bytes_of<float>(plan.shape.samples);
  // Long launches suit a GPU, and each chunk reads the whole series again. A processor is better
  // off with work that stays in its cache.
  const Count suitable =
      device.is_gpu ? std::max(2048 * kMebibyte, 48 * series_bytes) : 24 * kMebibyte;
  const Count chunk_bytes = settings.chunk_mb ? *settings.chunk_mb * kMebibyte : suitable;

  Count batch = batch_for(plan, usage, preferred_batch(plan, usage, device));
  Count slots = std::min(kMostSlots, ceil_div(usage.series, batch));
  while (true) {
    const auto [needs, workspaces, fixed, least, largest_buffer, host_bytes] =
        demand_of(plan, usage, device, batch, slots);
    // Fewer series at once are better than no room for a bright one's hits.
    const Count for_hits = batch * needs.more_hits;
    const bool can_shrink = (batch > 1 && !settings.batch) || slots > 1;
    if (least + (can_shrink ? for_hits : 0) <= budget &&
        largest_buffer <= device.max_buffer_bytes && host_bytes <= host_budget) {
      // At least a quarter of what is left over stays free, for when hits outgrow their buffer.
      const Count left = budget - least;
      const Count room =
          needs.least_work + (left - std::clamp(for_hits, left / 4, left)) / workspaces;
      const Count work = std::max(
          needs.least_work,
          std::min({needs.useful_work, chunk_bytes, room, device.max_buffer_bytes / workspaces}));
      const Count device_bytes = fixed + workspaces * work;
      return {{batch, slots, host_bytes, device_bytes}, work, budget - device_bytes};
    }
    if (batch > 1 && !settings.batch) {
      batch /= 2;
    } else if (slots > 1) {
      slots -= 1;
    } else {
      ledger.lease(Memory::backend, least);
      ledger.lease(Memory::host, host_bytes);
      throw LimitError("the search needs a buffer of {} MiB; the limit of {} is {} MiB",
                       ceil_div(largest_buffer, kMebibyte), device.name,
                       device.max_buffer_bytes / kMebibyte);
    }
  }
}

}  // namespace pleat::opencl
