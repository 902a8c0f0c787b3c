#include "run/file_marks.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include "base/checksum.hpp"
#include "run/records/records.hpp"

namespace pleat {
namespace {

constexpr Count kMarkPieces = 16;
constexpr Count kMarkPieceBytes = 4096;
constexpr Count kSampledBytes = kMarkPieces * kMarkPieceBytes;

}  // namespace

bool FileMark::is_touched_since(const FileMark& earlier) const {
  return bytes > kSampledBytes && modified != earlier.modified && (whole < 0 || earlier.whole < 0);
}

bool operator==(const InputMark& a, const InputMark& b) {
  return a.name == b.name && a.files == b.files && a.failure == b.failure &&
         same_header(a.header, b.header);
}

FileMark mark_file(const std::string& path, Count first) {
  const InputFile file(path);
  const Count bytes = std::max<Count>(file.size() - first, 0);
  std::string sample(std::min(bytes, kSampledBytes), '\0');
  file.read(first, std::ssize(sample), sample.data());
  for (Count piece = 1; piece < kMarkPieces && bytes > kSampledBytes; ++piece) {
    file.read(first + (bytes - kMarkPieceBytes) * piece / (kMarkPieces - 1), kMarkPieceBytes,
              sample.data() + piece * kMarkPieceBytes);
  }
  struct stat status {};
  stat(path.c_str(), &status);
  const Count sampled = checksum(sample);
  return {bytes, sampled, status.st_mtime, bytes > kSampledBytes ? FileMark::kNotTaken : sampled};
}

void complete_mark(FileMark& mark, const std::string& path, int threads) {
  if (mark.whole < 0) mark.whole = checksum(InputFile(path), 0, threads);
}

bool have_marks(std::span<const std::string> paths, std::span<const FileMark> marks, int threads) {
  return std::ranges::equal(paths, marks, [&](const std::string& path, const FileMark& earlier) {
    FileMark now = mark_file(path);
    if (now == earlier && earlier.whole >= 0) complete_mark(now, path, threads);
    return now == earlier;
  });
}

std::vector<std::string> files_of(const SeriesHeader& header) {
  if (header.data_path.empty() || header.data_path == header.path) return {header.path};
  return {header.path, header.data_path};
}

FileMark mark_in_memory(const SeriesHeader& header) {
  std::vector<float> samples(header.shape.samples);
  header.load(samples);
  const Count bytes = bytes_of<float>(header.shape.samples);
  return {bytes, checksum({reinterpret_cast<const char*>(samples.data()),
                           static_cast<std::size_t>(bytes)})};
}

FileMark mark_in_memory(const SpectrumSource& source) {
  const Count spectra = source.header().observation.shape.samples;
  const Count size = source.header().spectrum_bytes();
  const Count step = ceil_div(kMebibyte, size);
  std::string piece;
  std::string checksums;
  for (Count first = 0; first < spectra; first += step) {
    const Interval part{first, std::min(first + step, spectra)};
    piece.resize(part.size() * size);
    source.read(part, std::as_writable_bytes(std::span(piece)));
    checksums += fmt::format("{:08x}", checksum(piece));
  }
  return {spectra * size, checksum(checksums)};
}

}  // namespace pleat
