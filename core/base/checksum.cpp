#include "base/checksum.hpp"

#include <zlib.h>

#include <algorithm>

namespace pleat {
namespace {

std::uint32_t checksum_after(std::uint32_t earlier, std::string_view bytes) {
  return crc32_z(earlier, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

}  // namespace

std::uint32_t checksum(std::string_view bytes) {
  return checksum_after(0, bytes);
}

std::uint32_t checksum(const InputFile& file, Count first) {
  std::uint32_t crc = 0;
  std::string piece;
  for (Count at = first; at < file.size(); at += kMebibyte) {
    piece.resize(std::min(kMebibyte, file.size() - at));
    file.read(at, std::ssize(piece), piece.data());
    crc = checksum_after(crc, piece);
  }
  return crc;
}

}  // namespace pleat
