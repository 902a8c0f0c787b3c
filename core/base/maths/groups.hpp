#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "base/numbers.hpp"

namespace pleat {

/// Items that are joined pair by pair into groups.
class Groups {
 public:
  explicit Groups(Count items) : earlier_(items) { std::iota(earlier_.begin(), earlier_.end(), 0); }

  void join(Count one, Count other) {
    const auto [first, second] = std::minmax({first_of(one), first_of(other)});
    earlier_[second] = first;
  }

  /// The least item of its group.
  Count first_of(Count item) {
    while (earlier_[item] != item) item = earlier_[item] = earlier_[earlier_[item]];
    return item;
  }

 private:
  std::vector<Count> earlier_;
};

}  // namespace pleat
