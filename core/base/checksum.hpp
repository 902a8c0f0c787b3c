#pragma once

#include <cstdint>
#include <string_view>

#include "base/files/input_file.hpp"

// CRC-32, as zlib computes it.
namespace pleat {

std::uint32_t checksum(std::string_view bytes);
/// From byte `first` to the end.
std::uint32_t checksum(const InputFile& file, Count first, int threads = 1);

}  // namespace pleat
