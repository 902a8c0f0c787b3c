#include "candidates/order.hpp"

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>

namespace pleat {
namespace {

/// `order` has the places of those that stay, and so of every parent.
void rearrange(std::vector<Candidate>& candidates, std::span<const Count> order) {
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

}  // namespace

void list_neighbours(std::vector<Candidate>& candidates) {
  const Count listed = std::ssize(candidates);
  for (Count place = 0; place < listed; ++place) {
    for (Candidate& own : std::exchange(candidates[place].neighbours, {})) {
      own.harmonic = Harmonic{place + 1};
      candidates.push_back(std::move(own));
    }
  }
  if (std::ssize(candidates) == listed) return;
  std::vector<Count> order(listed);
  std::iota(order.begin(), order.end(), 0);
  for (Count added = listed; added < std::ssize(candidates); ++added) {
    const Candidate& own = candidates[added];
    const auto parent = std::ranges::find(order, own.harmonic.value().parent - 1);
    order.insert(std::find_if(parent + 1, order.end(),
                              [&](Count i) { return candidates[i].peak.snr < own.peak.snr; }),
                 added);
  }
  rearrange(candidates, order);
}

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
  rearrange(candidates, order);
}

}  // namespace pleat
