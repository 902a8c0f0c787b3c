#pragma once

#include <algorithm>

#include "base/parallel.hpp"

namespace pleat {

/// As parallel_for, but calls body(piece, thread) for the pieces of [0, count), each of `size` but
/// the last.
void parallel_pieces(Count count, Count size, int threads, const auto& body) {
  parallel_for(ceil_div(count, size), threads, [&](Count index, int thread) {
    body(Interval{index * size, std::min(count, (index + 1) * size)}, thread);
  });
}

}  // namespace pleat
