#pragma once

#include <algorithm>
#include <functional>

#include "base/numbers.hpp"

namespace pleat {

/// The cores this process may use, or OMP_NUM_THREADS where that is set.
int default_threads();
/// For an exit without handlers, after which LLVM's OpenMP would leave its file in /dev/shm.
void end_threads();

/// Calls body(index, thread) for each index in [0, count), on up to `threads` threads that take
/// indices in order as they come free. If calls throw, one of their exceptions is thrown again
/// here.
void parallel_for(Count count, int threads, const std::function<void(Count, int)>& body);

/// The same for jobs that may be fewer than the threads, or very unequal. Threads that have none
/// left help with the others' calls of in_parts().
void parallel_jobs(Count count, int threads, const std::function<void(Count)>& body);
/// Calls body(index) for each index in [0, count), in any order.
void in_parts(Count count, const std::function<void(Count)>& body);

/// As parallel_for, but calls body(piece, thread) for the pieces of [0, count), each of `size` but
/// the last.
void parallel_pieces(Count count, Count size, int threads, const auto& body) {
  parallel_for(ceil_div(count, size), threads, [&](Count index, int thread) {
    body(Interval{index * size, std::min(count, (index + 1) * size)}, thread);
  });
}

/// Likewise as in_parts, with body(piece).
void in_pieces(Count count, Count size, const auto& body) {
  in_parts(ceil_div(count, size), [&](Count index) {
    body(Interval{index * size, std::min(count, (index + 1) * size)});
  });
}

}  // namespace pleat
