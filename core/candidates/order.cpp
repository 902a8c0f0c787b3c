#include "candidates/order.hpp"

#include <algorithm>
#include <utility>

namespace pleat {

void put_in_order(std::vector<Candidate>& candidates) {
  std::vector<Count> order;
  for (Count place = 0; place < std::ssize(candidates); ++place) {
    std::optional<Harmonic>& harmonic = candidates[place].harmonic;
    while (harmonic && candidates[harmonic->parent - 1].is_repeat())
      harmonic->parent = candidates[harmonic->parent - 1].harmonic.value().parent;
    if (!candidates[place].is_repeat()) order.push_back(place);
  }
  std::ranges::stable_sort(order, {}, [&](Count i) {
    return std::pair(candidates[i].standing(), -candidates[i].peak.snr);
  });
  std::vector<Count> ranks(candidates.size());
  for (Count i = 0; i < std::ssize(order); ++i) ranks[order[i]] = i + 1;
  std::vector<Candidate> arranged;
  arranged.reserve(order.size());
  for (const Count place : order) {
    std::optional<Harmonic>& harmonic =
        arranged.emplace_back(std::move(candidates[place])).harmonic;
    if (harmonic) harmonic->parent = ranks[harmonic->parent - 1];
  }
  candidates = std::move(arranged);
}

}  // namespace pleat
