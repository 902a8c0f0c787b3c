#pragma once

#include <future>
#include <mutex>

#include "backend/backend.hpp"
#include "clean/series/conditioning_plan.hpp"
#include "plan/observation.hpp"
#include "pulses/cube.hpp"
#include "pulses/cutout.hpp"

namespace pleat {

/// One back end, as a search uses it.
struct Machine {
  Backend& backend;
  MachineSettings settings;
  int threads = 1;  // of the host
  Timeline* timeline = nullptr;
  Count reserved = 0;  // bytes of the back end's that the caller holds, such as a stack's grid
  Count sharers = 1;   // searches that have equal shares of the memory

  [[nodiscard]] Ledger ledger() const {
    Ledger own(settings.memory_mb, backend.capacity());
    own.share_rest(sharers);
    own.lease(Memory::backend, reserved);
    return own;
  }
};

/// What a residual takes of one machine.
struct ResidualMemory {
  Ledger ledger;         // with what it holds throughout
  bool is_whole = true;  // it gives series and folds without reading everything again
  Count ample_rows = 1;  // a longer bank would not be filled any faster
};

/// Allocates nothing. Throws a LimitError if it does not fit.
ResidualMemory residual_memory(const Observation& observation, const Machine& machine);

/// The host's memory, shared out for folds.
struct FoldRoom {
  Count series = 1;  // recorded ones that are held at once
  Count bytes = 0;   // for cubes and traces, of which at least one is made
};

/// Adds that to the ledger of `memory`.
FoldRoom lease_folding(const Observation& observation, const Machine& machine,
                       ResidualMemory& memory);

/// What became of a series that was to be made.
struct MadeSeries {
  SampleScale scale;
  std::string failure;  // empty unless it could not be made; its samples are then 0
};

struct FoldRequest {
  Count series = 0;
  FoldPlan plan;
};

/// Given a request's place and its cube, from several threads at once.
using CubeSink = std::function<void(Count, Cube&)>;

class Samples;

/// An observation's samples, under their weights, less a subtraction. It is a cheap value: copies
/// share the samples, which no subtraction changes, so keeping an earlier residual undoes a later
/// one. Those of one machine are for one caller at a time, but for fill().
class Residual {
 public:
  /// With nothing subtracted, and on the first machine. A filterbank is read and measured for its
  /// weights, unless they are given. A series gets its own as it is read. Keeps a reference to the
  /// observation.
  Residual(const Observation& observation, std::span<const Machine> machines,
           std::optional<Cleaning> weights = {});

  /// The same samples and weights, less `subtraction` in place of this one's.
  [[nodiscard]] Residual without(Subtraction subtraction) const;
  /// The same, with series that are made by the groups' rough plans, if any has one.
  [[nodiscard]] Residual roughly() const;
  [[nodiscard]] bool is_rough() const { return is_rough_; }
  /// The same, on another of the machines.
  [[nodiscard]] Residual on(Count machine) const;

  [[nodiscard]] const Observation& observation() const { return shared_->observation; }
  [[nodiscard]] const Machine& machine() const { return shared_->machines[machine_]; }
  /// Absent for series.
  [[nodiscard]] const std::optional<Cleaning>& weights() const { return shared_->weights; }
  [[nodiscard]] const Subtraction& subtraction() const { return *subtraction_; }

  /// As in a Conditioning.
  [[nodiscard]] bool keeps_bumps() const;
  /// What is done to a group's series. A filterbank's hum is measured at the first call.
  [[nodiscard]] Conditioning conditioning(const RangeGroup& group) const;

  /// `members` are rising places in RangeGroup::series. Their series go into the bank's first rows.
  std::vector<MadeSeries> fill(const RangeGroup& group, std::span<const Count> members,
                               SeriesBank& bank, int threads) const;

  [[nodiscard]] FoldPlan plan_fold(Count series, const Guess& guess, Count subints) const;
  /// Exactly, with up to `subbands` sub-bands. A plan that keeps its trace gives the sums by turn.
  void fold(std::span<const FoldRequest> requests, Count subbands, const CubeSink& sink) const;
  [[nodiscard]] FoldRoom fold_room() const;

  /// As they are, without conditioning.
  [[nodiscard]] std::vector<Cutout> cut(std::span<const CutoutRequest> requests) const;

  // These two are for a filterbank.
  [[nodiscard]] StoreLayout layout() const;
  void sum(const SubbandSums& request, const SubbandSink& sink) const;

 private:
  struct Shared {
    const Observation& observation;
    std::vector<Machine> machines;
    std::optional<Cleaning> weights;
    std::vector<std::shared_ptr<Samples>> samples;  // by machine
    std::shared_future<std::vector<Mains>> hum;
    std::once_flag has_hum;
  };
  [[nodiscard]] Samples& samples() const { return *shared_->samples[machine_]; }

  std::shared_ptr<Shared> shared_;
  Count machine_ = 0;
  bool is_rough_ = false;
  std::shared_ptr<const Subtraction> subtraction_ = std::make_shared<Subtraction>();
};

}  // namespace pleat
