#pragma once

#include "backend/opencl/ffa/context.hpp"

namespace pleat::opencl {

/// Folds trials again from the stored rows, for their S/N at every width.
class Scorer {
 public:
  /// Keeps the context's pitch of hits up to date.
  explicit Scorer(FfaContext& context);

  [[nodiscard]] const Scores& scores() const { return scores_; }
  /// Drops the hits. No command may be under way.
  void make_room(Count hits);

  void start(const Batch& batch);
  /// Adds the chunk's hits and floor samples to the scores.
  void score(const Chunk& chunk, const Batch& batch, const Survivors& survivors);
  /// Downloads the chunk's part of the periodograms of a batch of one series.
  void score_all(const Chunk& chunk, const Batch& batch, const Survivors& all,
                 std::vector<Periodogram>& periodograms);

 private:
  using ScoreKernel =
      Kernel<Buffer<TransformRecord>, Buffer<RangeRecord>, Buffer<float>, Buffer<Unfit>, Pitches,
             Buffer<FloorTrialRecord>, uint, uint, Buffer<float>, Buffer<uint>, Buffer<TrialRecord>,
             float, Buffer<uint>, Buffer<HitRecord>, Buffer<float>, Buffer<ushort>, uint,
             Buffer<float>, Buffer<float>, uint, cl::LocalSpaceArg>;

  ScoreKernel& kernel(Precision precision);
  void run(const Chunk& chunk, const Batch& batch, const Survivors& survivors, bool to_periodogram);

  FfaContext& context_;
  Buffer<FloorTrialRecord> floor_trials_;
  Buffer<float> periodogram_;
  Scores scores_;
  KernelCache<Precision, ScoreKernel> kernels_;
};

}  // namespace pleat::opencl
