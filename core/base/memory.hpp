#pragma once

#include <array>
#include <optional>

#include "base/numbers.hpp"

namespace pleat {

/// Bytes of host memory: the machine's, or less under an address-space or control-group limit.
Count host_memory();

/// The memory that a back end works in. By default it is the host's.
struct Capacity {
  Count bytes = host_memory();
  Count largest_buffer = bytes;
  bool is_host = true;  // so its work competes with the host's threads
};

enum class Memory { host, backend };

/// The bytes that a search may take, and those that it has taken. A stage leases from a copy of the
/// ledger that holds what outlasts it, so its own leases end with the copy.
class Ledger {
 public:
  /// Without a limit, a quarter of each memory is left to other programs.
  explicit Ledger(std::optional<Count> limit_mb = {}, const Capacity& backend = {});

  [[nodiscard]] Count left(Memory memory) const;
  [[nodiscard]] Count leased(Memory memory) const { return account(memory).leased; }
  [[nodiscard]] const Capacity& backend() const { return backend_; }

  /// Leaves it one of so many equal shares of what is left.
  void share_rest(Count shares);
  /// Throws a LimitError if that is more than is left.
  void lease(Memory memory, Count bytes);
  /// Of the host's memory: as many times `each` bytes as fit in half of what is left, up to `most`.
  /// For work that cannot be cut finer, so one is granted even past the limit. Returns how many.
  Count lease_some(Count each, Count most);

 private:
  struct Account {
    Count limit = 0;
    Count leased = 0;
  };
  [[nodiscard]] const Account& account(Memory memory) const {
    return accounts_.at(static_cast<std::size_t>(memory));
  }

  Capacity backend_;
  std::array<Account, 2> accounts_;
};

}  // namespace pleat
