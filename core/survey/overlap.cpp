#include "survey/overlap.hpp"

#include "base/log.hpp"
#include "search/estimate.hpp"

namespace pleat {
namespace {

constexpr Count kSeats = 2;

/// Ends a search that is no longer wanted. Its journal keeps its work.
struct Stopped {};

}  // namespace

// Kept searchers would lie outside the next search's share.
Seat::~Seat() {
  if (room_.seats > 1) engine_.drop_searchers();
}

Count Seat::take(const Observation& observation, const SearchJob& job) {
  if (room_.seats == 1) return 1;
  const auto fits_share = [&](Machine machine) {
    machine.sharers = room_.seats;
    try {
      return !estimate_search(observation, machine, job.periodograms).reads_again;
    } catch (const InputError&) {
      return false;
    }
  };
  if (std::ranges::all_of(engine_.machines(observation, job.machines), fits_share)) {
    shared_ = std::shared_lock(room_.memory);
    return room_.seats;
  }
  alone_ = std::unique_lock(room_.memory);
  return 1;
}

void Seat::leave_if_stopped() const {
  if (room_.is_stopped) throw Stopped();
}

void overlap_searches(Count count, Engine& engine,
                      const std::function<void(Count, Seat&)>& search) {
  Seat::Room room{engine.has_gpu() ? std::min(kSeats, count) : 1};
  if (room.seats <= 1) {
    for (Count index = 0; index < count; ++index) {
      Seat seat(room, engine);
      search(index, seat);
    }
    return;
  }

  engine.drop_searchers();
  struct Outcome {
    log::Held::Messages messages;
    std::exception_ptr failure;
  };
  std::vector<std::promise<Outcome>> outcomes(count);
  std::atomic<Count> next = 0;
  const auto work = [&] {
    Engine own = engine.twin();
    for (Count index = 0; (index = next++) < count;) {
      Outcome outcome;
      try {
        const log::Held held(outcome.messages);
        Seat seat(room, own);
        seat.leave_if_stopped();
        search(index, seat);
      } catch (const Stopped&) {
        outcome.messages.clear();
      } catch (...) {
        outcome.failure = std::current_exception();
        room.is_stopped = true;
      }
      outcomes[index].set_value(std::move(outcome));
    }
  };
  std::vector<std::future<Outcome>> awaited;
  awaited.reserve(count);
  for (auto& outcome : outcomes) awaited.push_back(outcome.get_future());
  std::vector<std::future<void>> seats;
  seats.reserve(room.seats);
  for (Count seat = 0; seat < room.seats; ++seat)
    seats.push_back(std::async(std::launch::async, work));
  for (auto& future : awaited) {
    const Outcome outcome = future.get();
    for (const auto& [level, message] : outcome.messages) log::write(level, message);
    if (outcome.failure) std::rethrow_exception(outcome.failure);
  }
}

}  // namespace pleat
