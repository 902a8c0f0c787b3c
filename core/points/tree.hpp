#pragma once

#include "points/fold.hpp"

namespace pleat::points {

/// Folds points at one frequency after another, by the adding of the fast folding algorithm. A
/// node is a stretch of time, and holds one fold. It needs a new one only when the frequency has
/// moved enough to drift by two bins over its own length, so short nodes seldom do, and empty ones
/// do not exist. A level then costs a turn's additions for each trial, however many points it has.
class Tree {
 public:
  /// `span` is that of the frequencies which will be asked for. Keeps what the terms refer to.
  Tree(const Terms& terms, Count bins, double span);

  /// Its phase 0 is in the middle of the terms' extent. It lasts until the next call.
  RunningFold fold(double frequency) { return fold_of(0, frequency); }

  /// Whether the data are a few stretches that are far shorter than the gaps between them.
  [[nodiscard]] bool has_bound() const { return !stretches_.empty(); }
  /// About the most that a boxcar can gain, if each of those may have any phase. It is cheap, as it
  /// changes only as quickly as their own folds do.
  float bound(double frequency, const BoxcarScore& score);
  /// Hz, in which that changes.
  [[nodiscard]] double bound_spacing() const;

 private:
  struct Node {
    double middle = 0;   // seconds
    double per_hz = 0;   // folds
    double spacing = 0;  // Hz
    Count held = -1;     // the number of its fold
    Interval children;
    Count leaf = 0;  // its place among leaves_, if it has no children
  };
  struct Stretch {
    Count node = 0;
    Count scored = -1;  // as Node::held
    float gain = 0;
  };

  void build(Count index, const Terms& terms, double shortest, Count most_in_leaf);
  void find_stretches(Count index);
  RunningFold fold_of(Count index, double frequency);
  void add_children(Count index, double frequency);
  float* row(Count index) { return &rows_[4 * bins_ * index]; }

  Count bins_;
  std::vector<Count> widths_;
  std::vector<Node> nodes_;
  std::vector<Terms> leaves_;
  std::vector<Stretch> stretches_;
  std::vector<float> rows_;  // a RunningFold for each node
  Fold leaf_fold_;
};

}  // namespace pleat::points
