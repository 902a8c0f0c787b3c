#include "survey/stack/saved_sums.hpp"

#include <cstring>

#include "base/files/output_file.hpp"
#include "base/log.hpp"
#include "run/records/record_file.hpp"
#include "run/records/records.hpp"

namespace pleat::stack {

void save_sums(Grid& grid, Count epochs, const std::filesystem::path& path) {
  OutputFile file(path, true);
  RecordWriter writer(file.partial_path(), 0);
  writer.append(encode(EpochStart{epochs}));
  grid.for_each_row(false, [&](std::span<float> row) {
    writer.append({reinterpret_cast<const char*>(row.data()), row.size_bytes()});
  });
  file.publish();
}

Count restore_sums(Grid& grid, const std::filesystem::path& path) {
  RecordReader reader(path);
  const std::optional<std::string> first = reader.next();
  if (!first) return 0;
  const JournalRecord start = naming_file(path, [&] { return decode_journal_record(*first); });
  bool is_whole = std::holds_alternative<EpochStart>(start);
  grid.for_each_row(true, [&](std::span<float> row) {
    const std::string bytes = reader.next().value_or("");
    is_whole &= bytes.size() == row.size_bytes();
    if (is_whole) std::memcpy(row.data(), bytes.data(), bytes.size());
  });
  if (is_whole) return std::get<EpochStart>(start).index;

  log::warning("{}: is damaged, so every epoch is searched again", path.string());
  grid.for_each_row(true, [](std::span<float> row) { std::ranges::fill(row, 0); });
  return 0;
}

}  // namespace pleat::stack
