#include "points/tree.hpp"

#include <algorithm>
#include <array>

#include "base/wide_loops.hpp"
#include "plan/point_trials.hpp"
#include "points/template.hpp"

namespace pleat::points {
namespace {

/// Each level rounds the phases once more, so there are half as many as in a binary tree.
constexpr Count kChildren = 4;
constexpr Count kMostLeafBins = 1 << 20;  // in all, which bounds the memory
constexpr std::size_t kMostStretches = 6;
constexpr double kFewFilled = 0.15;  // share of a node

PLEAT_WIDE_LOOPS void add_rows(const std::array<const float*, kChildren>& rows, Count bins,
                               float* out) {
  for (Count half = 0; half < 4 * bins; half += 2 * bins) {
    const float* a = rows[0] + half;
    const float* b = rows[1] + half;
    const float* c = rows[2] + half;
    const float* d = rows[3] + half;
    const float total = (a[bins] - a[0] + b[bins] - b[0]) + (c[bins] - c[0] + d[bins] - d[0]);
#pragma omp simd
    for (Count i = 0; i < bins; ++i) {
      const float sum = (a[i] + b[i]) + (c[i] + d[i]);
      out[half + i] = sum;
      out[half + bins + i] = sum + total;
    }
  }
}

}  // namespace

Tree::Tree(const Terms& terms, Count bins, double span)
    : bins_(bins), widths_(point_widths(bins)), nodes_(1), leaf_fold_(bins) {
  const Count count = std::ssize(terms.times) + std::ssize(terms.exposures);
  build(0, terms, kBinsOfDrift / (static_cast<double>(bins) * span),
        std::max(bins, count * bins / kMostLeafBins));
  rows_.resize(4 * bins * (std::ssize(nodes_) + 1));  // the last is 0, for a child that is absent
  find_stretches(0);
  if (stretches_.size() < 2 || stretches_.size() > kMostStretches) stretches_.clear();
}

// A node that is folded only once or twice has nothing to gain from children.
void Tree::build(Count index, const Terms& terms, double shortest, Count most_in_leaf) {
  const auto [from, to] = terms.extent();
  const double per_hz =
      std::max(to - from, shortest / 4) * static_cast<double>(bins_) / kBinsOfDrift;
  nodes_[index] = {(from + to) / 2, per_hz, 1 / per_hz};
  if (std::ssize(terms.times) + std::ssize(terms.exposures) <= most_in_leaf ||
      to - from <= shortest) {
    nodes_[index].leaf = std::ssize(leaves_);
    return leaves_.push_back(terms);
  }
  std::vector<Terms> parts;
  for (Count i = 0; i < kChildren; ++i) {
    const auto edge = [&](Count own) {
      return std::lerp(from, to, static_cast<double>(own) / kChildren);
    };
    const Terms part = terms.part({edge(i), i + 1 < kChildren ? edge(i + 1) : HUGE_VAL});
    if (!part.empty()) parts.push_back(part);
  }
  const Count first = std::ssize(nodes_);
  nodes_[index].children = {first, first + std::ssize(parts)};
  nodes_.resize(nodes_[index].children.end);
  for (Count i = 0; i < std::ssize(parts); ++i) build(first + i, parts[i], shortest, most_in_leaf);
}

void Tree::find_stretches(Count index) {
  const Node& node = nodes_[index];
  double filled = 0;
  for (Count i = node.children.begin; i < node.children.end; ++i) filled += nodes_[i].per_hz;
  if (filled == 0 || filled > kFewFilled * node.per_hz) return stretches_.push_back({index});
  for (Count i = node.children.begin; i < node.children.end; ++i) find_stretches(i);
}

double Tree::bound_spacing() const {
  double spacing = HUGE_VAL;
  for (const Stretch& own : stretches_) spacing = std::min(spacing, nodes_[own.node].spacing);
  return spacing;
}

float Tree::bound(double frequency, const BoxcarScore& score) {
  // A stretch may lie in a pulse as a whole, as the others then give the level.
  const BoxcarScore own{score.sign, score.are_counts, 0.5F};
  float sum = 0;
  for (Stretch& stretch : stretches_) {
    const RunningFold fold = fold_of(stretch.node, frequency);
    if (std::exchange(stretch.scored, nodes_[stretch.node].held) != nodes_[stretch.node].held)
      stretch.gain = own.best(fold, widths_);
    sum += stretch.gain;
  }
  return sum;
}

RunningFold Tree::fold_of(Count index, double frequency) {
  Node& node = nodes_[index];
  // Its folds are halfway between multiples of the spacing, so that none is at 0 Hz.
  if (const auto wanted = static_cast<Count>(frequency * node.per_hz); wanted != node.held) {
    node.held = wanted;
    const double own = (static_cast<double>(wanted) + 0.5) * node.spacing;
    if (node.children.size() > 0) {
      add_children(index, own);
    } else {
      leaf_fold_.fold(leaves_[node.leaf], own, node.middle);
      accumulate(leaf_fold_, row(index), row(index) + 2 * bins_);
    }
  }
  return {row(index), row(index) + 2 * bins_, bins_};
}

void Tree::add_children(Count index, double frequency) {
  const Node& node = nodes_[index];
  const auto bins = static_cast<double>(bins_);
  std::array<const float*, kChildren> rows{};
  rows.fill(row(std::ssize(nodes_)));
  for (Count child = node.children.begin; child < node.children.end; ++child) {
    const double phase = phase_of((node.middle - nodes_[child].middle) * frequency + 0.5 / bins);
    rows[child - node.children.begin] =
        fold_of(child, frequency).sums + std::min(static_cast<Count>(phase * bins), bins_ - 1);
  }
  add_rows(rows, bins_, row(index));
}

}  // namespace pleat::points
