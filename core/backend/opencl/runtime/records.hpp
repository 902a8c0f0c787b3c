#pragma once

#include <cstdint>

#include "backend/cell_meter.hpp"
#include "plan/dedispersion.hpp"
#include "plan/ffa/ffa_trials.hpp"
#include "plan/noise_floor.hpp"

namespace pleat::opencl {

using uchar = std::uint8_t;
using ushort = std::uint16_t;
using uint = std::uint32_t;
using ulong = std::uint64_t;

#include "../../../../kernels/records.h"

static_assert(kMostWidths == kMaxWidths && kFloorSegments == kFloorMaxSegments &&
              kSegmentSamples == kFloorSamples);
static_assert(sizeof(PieceRecord) == sizeof(PieceSums));

}  // namespace pleat::opencl
