#include "residual/residual.hpp"

#include "residual/hum.hpp"
#include "residual/recorded_series.hpp"
#include "residual/spectra_store.hpp"

namespace pleat {
namespace {

/// Enough for the folds of many candidates at once, as most take a small part of the samples.
constexpr Count kAmpleFoldBytes = 4096 * kMebibyte;
constexpr Count kMostFoldsAtOnce = 256;

}  // namespace

ResidualMemory residual_memory(const Observation& observation, const Machine& machine) {
  if (observation.is_filterbank()) return plan_store(observation, machine).memory;
  return {.ledger = machine.ledger(), .ample_rows = machine.threads};
}

FoldRoom lease_folding(const Observation& observation, const Machine& machine,
                       ResidualMemory& memory) {
  FoldRoom room;
  const auto longest = std::ranges::max_element(observation.inputs, {}, [](const auto& own) {
    return own && !own->is_points() ? own->shape.samples : 0;
  });
  if (!*longest || (*longest)->is_points()) return room;
  if (!observation.is_filterbank()) {
    room.series = memory.ledger.lease_some(
        mending_bytes(observation, longest - observation.inputs.begin(), observation.is_searched()),
        std::min<Count>(machine.threads, std::ssize(observation.inputs)));
  }
  const Count each = FoldPlan::trace_bytes(
                         ceil_div(longest->value().shape.samples, observation.store_decimation())) +
                     kMebibyte;
  // A window on the store is read again for each lot.
  const Count most = memory.is_whole
                         ? std::clamp<Count>(kAmpleFoldBytes / each, 1, Count{2} * machine.threads)
                         : kMostFoldsAtOnce;
  room.bytes = each * memory.ledger.lease_some(each, most);
  return room;
}

Residual::Residual(const Observation& observation, std::span<const Machine> machines,
                   std::optional<Cleaning> weights)
    : shared_(new Shared{observation, {machines.begin(), machines.end()}, std::move(weights)}) {
  std::shared_ptr<KeptSpectra> kept;
  if (observation.is_filterbank() && !shared_->weights) {
    shared_->weights = naming_file(observation.files.front(), [&] {
      return measure_weights(observation, machines.front(), kept);
    });
  }
  for (const Machine& machine : shared_->machines) {
    shared_->samples.push_back(
        observation.is_filterbank()
            ? std::make_unique<SpectraStore>(observation, machine, shared_->weights.value(), kept)
            : recorded_samples(observation, machine));
  }
}

Residual Residual::without(Subtraction subtraction) const {
  Residual other = *this;
  other.subtraction_ = std::make_shared<Subtraction>(std::move(subtraction));
  return other;
}

Residual Residual::roughly() const {
  Residual other = *this;
  other.is_rough_ = std::ranges::any_of(observation().groups, [](const RangeGroup& group) {
    return group.rough_dedispersion != nullptr;
  });
  return other;
}

Residual Residual::on(Count machine) const {
  Residual other = *this;
  other.machine_ = machine;
  return other;
}

bool Residual::keeps_bumps() const {
  return suppresses(observation()) && !subtraction().awaits_suppression;
}

Conditioning Residual::conditioning(const RangeGroup& group) const {
  Conditioning what = conditioning_of(observation(), group);
  what.keeps_bumps = keeps_bumps();
  // With zero_dm, that series is the one that shows nothing.
  if (!what.finds_mains || !observation().is_filterbank() || observation().settings.clean.zero_dm)
    return what;
  std::call_once(shared_->has_hum, [&] { shared_->hum = find_hum(without({})); });
  // The first look does not wait for it, and takes any line at the mains for hum.
  if (!subtraction().awaits_suppression) what.mains = shared_->hum.get();
  return what;
}

std::vector<MadeSeries> Residual::fill(const RangeGroup& group, std::span<const Count> members,
                                       SeriesBank& bank, int threads) const {
  if (!is_rough_ || !group.rough_dedispersion)
    return samples().fill(subtraction_, group, members, bank, threads);
  RangeGroup rough = group;
  rough.dedispersion = group.rough_dedispersion;
  return samples().fill(subtraction_, rough, members, bank, threads);
}

FoldPlan Residual::plan_fold(Count series, const Guess& guess, Count subints) const {
  return samples().plan_fold(series, guess, subints);
}

void Residual::fold(std::span<const FoldRequest> requests, Count subbands,
                    const CubeSink& sink) const {
  if (!requests.empty()) samples().fold(subtraction_, requests, subbands, fold_room(), sink);
}

std::vector<Cutout> Residual::cut(std::span<const CutoutRequest> requests) const {
  return samples().cut(subtraction_, requests, fold_room());
}

FoldRoom Residual::fold_room() const {
  ResidualMemory memory = residual_memory(observation(), machine());
  return lease_folding(observation(), machine(), memory);
}

StoreLayout Residual::layout() const {
  return dynamic_cast<const SpectraStore&>(samples()).layout();
}

void Residual::sum(const SubbandSums& request, const SubbandSink& sink) const {
  dynamic_cast<SpectraStore&>(samples())
      .dedisperser(subtraction_)
      .read_subbands({&request, 1}, sink);
}

}  // namespace pleat
