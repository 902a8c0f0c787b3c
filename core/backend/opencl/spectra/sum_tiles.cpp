#include "backend/opencl/spectra/sum_tiles.hpp"

#include <algorithm>

#include "backend/opencl/runtime/dispatcher.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kMostTileLanes = 32;
constexpr Count kTeamSums = 4;

/// What one term of some sums brings into local memory.
struct TermLoad {
  std::vector<SumTerm> pieces;
  std::vector<Count> offsets;  // by sum, in words from the first piece
};

/// Sums that read overlapping samples of a row share them. So DMs may lie any distance apart.
void plan_load(const SumFamily& family, Interval sums, Count term, const SumTileShape& shape,
               TermLoad& load) {
  const auto term_of = [&](Count sum) { return family.terms_of(sums.begin + sum)[term]; };
  std::vector<std::pair<SumTerm, Count>> order(sums.size());
  for (Count sum = 0; sum < sums.size(); ++sum) order[sum] = {term_of(sum), sum};
  std::ranges::sort(order);

  load.pieces.clear();
  load.offsets.resize(sums.size());
  SumTerm end{-1, 0};  // of the pieces so far
  for (const auto& [own, sum] : order) {
    if (own.row != end.row || own.delay > end.delay) end = own;
    for (; end.delay < own.delay + shape.half(); end.delay += static_cast<int>(shape.piece))
      load.pieces.push_back(end);
    load.offsets[sum] = std::ssize(load.pieces) * shape.piece - (end.delay - own.delay);
  }
}

}  // namespace

SumTileShape::SumTileShape(const DedisperseKernelSettings& settings, const DeviceInfo& device)
    : lanes(std::min(settings.group, kMostTileLanes)),
      teams(settings.group / lanes),
      each(settings.samples_per_item),
      piece(2 * lanes),
      words(std::max(std::min(settings.local_kb * 1024, device.local_bytes - 1024) /
                         bytes_of<uint>(piece),
                     ceil_div(half(), piece)) *
            piece) {
  require_group_fits(device, group(), bytes_of<uint>(words), "opencl.dedisperse");
}

SumTiles::SumTiles(std::span<const SumFamily> families, const SumTileShape& shape) {
  for (const SumFamily& family : families) {
    const Count count = std::ssize(family.targets);
    for (Count first = 0, size = 0; first < count; first += size) {
      size = std::min(kTeamSums * shape.teams, count - first);
      while (!add_tile(family, {first, first + size}, shape)) size /= 2;
    }
  }
}

bool SumTiles::add_tile(const SumFamily& family, Interval sums, const SumTileShape& shape) {
  const Count most_sums = kTeamSums * shape.teams;
  const Count room = shape.words / shape.piece;
  const std::array sizes{chunks.size(), pieces.size(), offsets.size()};
  TermLoad load;
  for (Count term = 0; term < family.size; ++term) {
    plan_load(family, sums, term, shape, load);
    if (std::ssize(load.pieces) > room) {
      chunks.resize(sizes[0]);
      pieces.resize(sizes[1]);
      offsets.resize(sizes[2]);
      return false;
    }
    if (term == 0 || chunks.back().pieces + std::ssize(load.pieces) > room)
      chunks.push_back({u32(std::ssize(pieces)), 0, u32(std::ssize(offsets) / most_sums), 0});
    SumChunkRecord& chunk = chunks.back();
    for (Count sum = 0; sum < most_sums; ++sum) {
      offsets.push_back(static_cast<ushort>(chunk.pieces * shape.piece +
                                            load.offsets[std::min(sum, sums.size() - 1)]));
    }
    pieces.insert(pieces.end(), load.pieces.begin(), load.pieces.end());
    chunk.pieces += u32(std::ssize(load.pieces));
    chunk.terms += 1;
  }
  tiles.push_back({static_cast<uint>(sizes[0]), u32(std::ssize(chunks)), u32(family.size)});
  for (Count sum = sums.begin; sum < sums.begin + most_sums; ++sum)
    targets.push_back(sum < sums.end ? static_cast<std::int32_t>(family.targets[sum]) : -1);
  return true;
}

}  // namespace pleat::opencl
