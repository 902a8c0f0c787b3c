#include "burst_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace pleat::app {
namespace {

constexpr Count kBurstsPrinted = 5;

std::string burst_remarks(const Findings& findings, const Burst& burst, Count of_source) {
  std::string text;
  if (findings.kind == FindingsOf::shortlist) {
    text = "  " + printable(findings.header(burst.series).observation);
    if (burst.sightings > 1) text += fmt::format(" +{}", burst.sightings - 1);
  }
  if (burst.candidate > 0)
    text += fmt::format("  the best of {} from candidate {}", of_source, burst.candidate);
  return text;
}

}  // namespace

void print_bursts(const Findings& findings) {
  if (!findings.burst_search) return;
  const std::vector<Burst>& bursts = findings.bursts;
  const Count unflagged = std::ranges::count(bursts, false, &Burst::is_flagged);
  if (unflagged == 0) return fmt::print("No unflagged bursts.\n");

  std::map<Count, Count> counts;  // by candidate
  for (const Burst& burst : bursts) ++counts[burst.candidate];
  fmt::print("\n{:>5} {:>12} {:>8} {:>8} {:>10}\n", "burst", "time (s)", "DM", "S/N", "width (ms)");
  Count printed = 0;
  for (Count i = 0; i < unflagged && printed < kBurstsPrinted; ++i) {
    const Burst& own = bursts[i];
    // One stands for its source.
    const Count of_source = own.candidate > 0 ? std::exchange(counts[own.candidate], 0) : 1;
    if (of_source == 0) continue;
    ++printed;
    fmt::print("{:>5} {:>12.4f} {:>8.2f} {:>8.1f} {:>10.2f}{}\n", i + 1, own.time.value,
               own.dm.value, own.snr, 1e3 * own.width.value,
               burst_remarks(findings, own, of_source));
  }
  if (printed < std::ssize(bursts))
    fmt::print("bursts.csv has {}, of which {} unflagged\n", bursts.size(), unflagged);
}

}  // namespace pleat::app
