#include "backend/opencl/group_limits.hpp"

#include <algorithm>
#include <bit>

#include "backend/opencl/runtime/records.hpp"

namespace pleat::opencl {

OpenclSettings within_groups(OpenclSettings settings, Count most) {
  most = static_cast<Count>(std::bit_floor<std::uint64_t>(most));
  const OpenclSettings usual;
  const auto shrink = [&](auto& own, const auto& standard) {
    if (own.lanes != standard.lanes || own.teams != standard.teams || own.lanes * own.teams <= most)
      return false;
    own.lanes = std::min(own.lanes, most);
    own.teams = most / own.lanes;
    return true;
  };
  FfaKernelSettings& ffa = settings.ffa;
  if (shrink(ffa, usual.ffa) && ffa.tile_rows == usual.ffa.tile_rows)
    ffa.tile_rows = std::min<Count>(ffa.tile_rows, most / kMaxChords / 2 * 2);
  shrink(settings.direct, usual.direct);
  if (settings.fourier.group == usual.fourier.group)
    settings.fourier.group = std::min(settings.fourier.group, most);
  if (settings.dedisperse.group == usual.dedisperse.group)
    settings.dedisperse.group = std::min(settings.dedisperse.group, most);
  if (settings.bursts.group == usual.bursts.group)
    settings.bursts.group = std::min(settings.bursts.group, most);
  return settings;
}

}  // namespace pleat::opencl
