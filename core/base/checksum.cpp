#include "base/checksum.hpp"

#include <zlib.h>

#include <algorithm>
#include <vector>

#include "base/parallel.hpp"

namespace pleat {

std::uint32_t checksum(std::string_view bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

std::uint32_t checksum(const InputFile& file, Count first, int threads) {
  const Count bytes = std::max<Count>(file.size() - first, 0);
  const auto size_of = [&](Count piece) { return std::min(kMebibyte, bytes - piece * kMebibyte); };
  std::vector<std::uint32_t> crcs(ceil_div(bytes, kMebibyte));
  std::vector<std::string> pieces(threads);
  parallel_for(std::ssize(crcs), threads, [&](Count i, int thread) {
    std::string& piece = pieces[thread];
    piece.resize(size_of(i));
    file.read(first + i * kMebibyte, std::ssize(piece), piece.data());
    crcs[i] = checksum(piece);
  });
  std::uint32_t crc = 0;
  for (Count i = 0; i < std::ssize(crcs); ++i) crc = crc32_combine(crc, crcs[i], size_of(i));
  return crc;
}

}  // namespace pleat
