#include "base/memory.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "base/control_groups.hpp"
#include "base/errors.hpp"

namespace pleat {

Count host_memory() {
  Count bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE);
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY) {
    bytes = std::min(bytes, static_cast<Count>(limit.rlim_cur));
  }
  return static_cast<Count>(std::min(static_cast<double>(bytes), group_limits().bytes));
}

Ledger::Ledger(std::optional<Count> limit_mb, const Capacity& backend) : backend_(backend) {
  const auto limit = [&](Count bytes) {
    return limit_mb ? std::min(*limit_mb * kMebibyte, bytes) : bytes / 4 * 3;
  };
  accounts_ = {{{limit(host_memory())}, {limit(backend.bytes)}}};
}

Count Ledger::left(Memory memory) const {
  const Count taken =
      backend_.is_host ? leased(Memory::host) + leased(Memory::backend) : leased(memory);
  return account(memory).limit - taken;
}

void Ledger::share_rest(Count shares) {
  for (Account& own : accounts_) own.limit = own.leased + (own.limit - own.leased) / shares;
}

void Ledger::lease(Memory memory, Count bytes) {
  if (const Count limit = account(memory).limit; bytes > 0 && bytes > left(memory)) {
    throw LimitError(
        "the search needs {} MiB of {} memory and may use {} MiB; raise memory.limit_mb, or search "
        "longer periods, fewer bins or a shorter series",
        ceil_div(limit - left(memory) + bytes, kMebibyte),
        memory == Memory::host || backend_.is_host ? "host" : "device", limit / kMebibyte);
  }
  accounts_.at(static_cast<std::size_t>(memory)).leased += bytes;
}

Count Ledger::lease_some(Count each, Count most) {
  const Count count = std::max<Count>(1, std::min(most, left(Memory::host) / 2 / (each + 1)));
  accounts_.front().leased += count * each;
  return count;
}

}  // namespace pleat
