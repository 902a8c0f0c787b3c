#include "backend/cpu/ffa/fold_tree.hpp"

#include <algorithm>
#include <array>

#include "base/scratch.hpp"
#include "plan/ffa/merge_tree.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backend/cpu/ffa/fold_tree.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace pleat::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;
namespace {

using Floats = hn::CappedTag<float, kLine>;

/// Each sweep sums two levels of the tree: a node is made from its four grandchildren.
constexpr Count kParts = 4;
/// A node larger than this would push its own parts out of the cache, so it is streamed.
constexpr Count kLargestStoredBytes = Count{192} << 10;
/// Streamed nodes, one above another. More would need too many rows in the cache at once.
constexpr int kStreamedTiers = 2;
constexpr Count kMostStreamed = kParts + kParts * kParts;
/// 2^31 rows take 16 sweeps.
constexpr Count kMostNodes = 16 * kParts * (kMostStreamed + 1);

constexpr Count row_stride(Count bins) {
  return round_up(bins + kBlock, kLine);
}

/// The kCount terms that a profile sums. kCount is its node's rows, or kParts if that is less.
template <Count kCount>
HWY_INLINE std::array<Term, kCount> terms_of(const Term& whole) {
  const Term head = head_of(whole);
  const Term tail = tail_of(whole);
  if constexpr (kCount == 2) {
    return {head, tail};
  } else if constexpr (kCount == 3) {
    return {head, head_of(tail), tail_of(tail)};
  } else {
    return {head_of(head), tail_of(head), head_of(tail), tail_of(tail)};
  }
}

/// Fills the `count` places after a row, a whole number of blocks, by going round it again.
HWY_INLINE void continue_round(float* row, Count bins, Count count) {
  const Floats d;
  const auto lanes = static_cast<Count>(hn::Lanes(d));
  if (bins < lanes) {
    for (Count j = 0; j < count; ++j) row[bins + j] = row[j];
    return;
  }
#pragma GCC unroll 4
  for (Count j = 0; j < count; j += lanes) hn::StoreU(hn::Load(d, row + j), d, row + bins + j);
}

/// Walks the tree depth first. A small node is stored whole. A large one is streamed: its parent
/// takes its profiles in order, so it holds just one, and makes the next when asked.
class TreeWalk {
 public:
  explicit TreeWalk(const FoldJob& job)
      : sums_(job.sums),
        plain_(job.plain),
        bins_(job.bins),
        stride_(row_stride(job.bins)),
        step_(kBlock % job.bins),
        free_rows_(job.scratch) {}

  void run(const FoldJob& job, const std::function<void(Count, const float*)>& visit) {
    const Count overhang = round_up(job.overhang, kBlock);
    float* profile = take(stride_ + overhang);
    with_parts(0, job.rows, job.shifts, [&](const auto& make_profile) HWY_ATTR {
      for (Count shift = job.shifts.begin; shift < job.shifts.end; ++shift) {
        make_profile(shift, profile);
        continue_round(profile, bins_, kBlock + overhang);
        visit(shift, profile);
      }
    });
  }

 private:
  struct Node {
    Count rows;
    Count held;  // the first profile in `profiles`
    float* profiles;
    Node* parts;  // null unless it is streamed
  };

  float* take(Count floats) {
    float* start = free_rows_;
    free_rows_ += floats;
    return start;
  }

  /// Gives `use` a function that writes any of the wanted profiles of a node, in rising order.
  template <typename Use>
  HWY_INLINE void with_parts(Count first, Count rows, Interval wanted, const Use& use) {
    if (rows >= kParts) {
      with_parts<kParts>(first, rows, wanted, use);
    } else if (rows == 3) {
      with_parts<3>(first, 3, wanted, use);
    } else {
      with_parts<2>(first, 2, wanted, use);
    }
  }

  template <Count kCount, typename Use>
  HWY_INLINE void with_parts(Count first, Count rows, Interval wanted, const Use& use) {
    float* const free_rows = free_rows_;
    const Count used_nodes = used_nodes_;
    Node* parts = open_parts<kCount>(first, rows, wanted, kStreamedTiers);
    use([&](Count shift, float* profile) HWY_ATTR { merge<kCount>(parts, rows, shift, profile); });
    free_rows_ = free_rows;
    used_nodes_ = used_nodes;
  }

  template <Count kCount>
  Node* open_parts(Count first, Count rows, Interval wanted, int tiers) {
    const auto lowest = terms_of<kCount>({first, rows, wanted.begin});
    const auto highest = terms_of<kCount>({first, rows, wanted.end - 1});
    Node* parts = &nodes_[used_nodes_];
    used_nodes_ += kCount;
    for (Count i = 0; i < kCount; ++i) {
      const Term& term = lowest[i];
      const Interval needed{term.row, highest[i].row + 1};
      if (tiers > 0 && term.rows >= kParts &&
          bytes_of<float>(needed.size() * stride_) > kLargestStoredBytes) {
        parts[i] = {term.rows, -1, take(stride_), nullptr};
        parts[i].parts = open_parts<kParts>(term.first, term.rows, needed, tiers - 1);
      } else {
        parts[i] = {term.rows, needed.begin, take(needed.size() * stride_), nullptr};
        if (term.rows > 1) {
          store(term.first, term.rows, needed, parts[i].profiles);
        } else if (plain_) {
          plain_row(term.first, parts[i].profiles);
        } else {
          integrate_row(term.first, parts[i].profiles);
        }
      }
    }
    return parts;
  }

  HWY_NOINLINE void store(Count first, Count rows, Interval wanted, float* profiles) {
    with_parts(first, rows, wanted, [&](const auto& make_profile) HWY_ATTR {
      for (Count shift = wanted.begin; shift < wanted.end; ++shift) {
        float* profile = profiles + (shift - wanted.begin) * stride_;
        make_profile(shift, profile);
        continue_round(profile, bins_, kBlock);
      }
    });
  }

  HWY_NOINLINE void advance(Node& node, Count shift) {
    merge<kParts>(node.parts, node.rows, shift, node.profiles);
    continue_round(node.profiles, bins_, kBlock);
    node.held = shift;
  }

  template <Count kCount>
  HWY_INLINE void merge(Node* parts, Count rows, Count shift, float* HWY_RESTRICT profile) {
    const Count bins = bins_;
    const Count step = step_;
    const auto terms = terms_of<kCount>({0, rows, shift});
    std::array<const float*, kCount> starts{};
    std::array<Count, kCount> places{};
#pragma GCC unroll 4
    for (Count i = 0; i < kCount; ++i) {
      Node& part = parts[i];
      if (part.parts != nullptr && part.held != terms[i].row) advance(part, terms[i].row);
      starts[i] = part.profiles + (terms[i].row - part.held) * stride_;
      places[i] = terms[i].shift < bins ? terms[i].shift : terms[i].shift % bins;
    }

    const Floats d;
    const auto lanes = static_cast<Count>(hn::Lanes(d));
    for (Count block = 0; block < bins; block += kBlock) {
#pragma GCC unroll 8
      for (Count j = 0; j < kBlock; j += lanes) {
        auto sum = hn::Load(d, starts[0] + block + j);  // the first term is never rotated
#pragma GCC unroll 4
        for (Count i = 1; i < kCount; ++i) {
          sum = hn::Add(sum, hn::LoadU(d, starts[i] + places[i] + j));
        }
        hn::Store(sum, d, profile + block + j);
      }
#pragma GCC unroll 4
      for (Count i = 1; i < kCount; ++i) {
        places[i] += step;
        places[i] = places[i] < bins ? places[i] : places[i] - bins;
      }
    }
  }

  void plain_row(Count row, float* profile) const {
    const std::uint32_t* sums = sums_ + row * bins_;
    for (Count j = 0; j < bins_; ++j) {
      profile[j] = static_cast<float>(static_cast<std::int32_t>(sums[j + 1] - sums[j]));
    }
    continue_round(profile, bins_, kBlock);
  }

  /// The whole counts of the row's mean go while it is exact, so a large mean costs no precision.
  void integrate_row(Count row, float* HWY_RESTRICT profile) const {
    const Floats d;
    const hn::RebindToUnsigned<Floats> wrapping;
    const hn::RebindToSigned<Floats> whole;
    const auto lanes = static_cast<Count>(hn::Lanes(d));
    const Count bins = bins_;
    const std::uint32_t* sums = sums_ + row * bins;
    const auto total = static_cast<std::int32_t>(sums[bins] - sums[0]);
    const auto divisor = static_cast<std::int32_t>(bins);
    const auto mean = static_cast<std::uint32_t>(total / divisor);
    const float rest = static_cast<float>(total % divisor) / static_cast<float>(divisor);

    auto line = hn::Add(hn::Set(wrapping, sums[0]),
                        hn::Mul(hn::Iota(wrapping, 0), hn::Set(wrapping, mean)));
    const auto rise = hn::Set(wrapping, mean * static_cast<std::uint32_t>(lanes));
    const auto lane_rests = hn::Mul(hn::Iota(d, 0), hn::Set(d, rest));
    auto block_start = hn::Zero(d);
    for (Count block = 0; block < bins; block += kBlock) {
      auto rests = hn::MulAdd(block_start, hn::Set(d, rest), lane_rests);
#pragma GCC unroll 8
      for (Count j = block; j < block + kBlock; j += lanes) {
        const auto counts = hn::BitCast(whole, hn::Sub(hn::LoadU(wrapping, sums + j), line));
        hn::Store(hn::Sub(hn::ConvertTo(d, counts), rests), d, profile + j);
        line = hn::Add(line, rise);
        rests = hn::Add(rests, hn::Set(d, rest * static_cast<float>(lanes)));
      }
      block_start = hn::Add(block_start, hn::Set(d, kBlock));
    }
    continue_round(profile, bins, kBlock);
  }

  const std::uint32_t* sums_;
  bool plain_;
  Count bins_;
  Count stride_;
  Count step_;  // a block, modulo the bins
  float* free_rows_;
  Count used_nodes_ = 0;
  std::array<Node, kMostNodes> nodes_;
};

}  // namespace

void fold_in_lanes(const FoldJob& job, const std::function<void(Count, const float*)>& visit) {
  TreeWalk(job).run(job, visit);
}

Count scratch_size(const Transform& transform, Count overhang) {
  Count rows = 1;
  for (Count node = transform.rows; node > 1; node = ceil_div(node, kParts)) {
    rows += node + std::min(node, kMostStreamed);
  }
  return rows * row_stride(transform.bins) + round_up(overhang, kBlock);
}

}  // namespace pleat::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace pleat::cpu {

HWY_EXPORT(fold_in_lanes);

Count fold_scratch_size(const Transform& transform, Count overhang) {
  return HWY_STATIC_DISPATCH(scratch_size)(transform, overhang);
}

void fold_tree(const FoldJob& job, const std::function<void(Count, const float*)>& visit) {
  HWY_DYNAMIC_DISPATCH(fold_in_lanes)(job, visit);
}

}  // namespace pleat::cpu
#endif
