#include "formats/lists/zap_lists.hpp"

#include <algorithm>

#include "base/errors.hpp"
#include "base/files/text_lines.hpp"
#include "base/log.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

constexpr double kEarthSpeed = 1e-4;  // over that of light
constexpr Count kMostZapLines = 1'000'000;

/// Commas separate fields only where nothing else does, so that "50,5 0,1" is not four numbers.
std::vector<std::string_view> zap_fields(std::string_view line) {
  std::vector<std::string_view> fields = nonempty_pieces(line, " \t;");
  if (fields.size() == 1) fields = split(line, ",");
  for (std::string_view& field : fields) {
    if (field.ends_with(',')) field.remove_suffix(1);
  }
  std::erase(fields, "");
  return fields;
}

/// Adds the spans of `[B] frequency width [harmonics [grow [barycentric]]]`.
void add_zap_line(const TextLines& lines, std::vector<std::string_view> fields, double duration,
                  std::vector<Bounds<double>>& spans) {
  bool barycentric = fields[0].starts_with('B') || fields[0].starts_with('b');
  if (barycentric) fields[0].remove_prefix(1);
  if (barycentric && fields[0].empty()) fields.erase(fields.begin());
  if (fields.size() < 2 || fields.size() > 5) {
    lines.refuse("expected a frequency and a width in Hz, and at most three more numbers");
  }
  std::vector<double> numbers{0, 0, 1, 0, 0};
  for (std::size_t i = 0; i < fields.size(); ++i) {
    const auto number = parse_number(fields[i]);
    if (!number || *number < 0 || *number > 1e15) {
      lines.refuse(fmt::format("'{}' is not a number from 0 to 1e15", fields[i]));
    }
    numbers[i] = *number;
  }
  const double harmonics = numbers[2];
  if (harmonics < 1 || harmonics != std::floor(harmonics)) {
    lines.refuse(fmt::format("{} is not a number of harmonics", fields[2]));
  }
  if (harmonics > static_cast<double>(kMostZapLines - std::ssize(spans))) {
    lines.refuse("the lists name over a million frequencies");
  }
  barycentric |= numbers[4] != 0;
  for (Count harmonic = 1; harmonic <= static_cast<Count>(harmonics); ++harmonic) {
    const double centre = static_cast<double>(harmonic) * numbers[0];
    const double width = numbers[1] * static_cast<double>(numbers[3] != 0 ? harmonic : 1);
    const double half =
        std::max(width, 1 / duration) / 2 + (barycentric ? centre * kEarthSpeed : 0);
    spans.push_back({std::max(centre - half, 0.0), centre + half});
  }
}

}  // namespace

std::vector<Bounds<double>> read_zap_lists(const std::vector<std::string>& paths, double duration) {
  std::vector<Bounds<double>> spans;
  for (const std::string& path : paths) {
    TextLines lines(path);
    while (const auto line = lines.next()) {
      std::vector<std::string_view> fields = zap_fields(*line);
      if (fields.empty()) continue;
      const std::string first = lowercase(std::string(fields[0]));
      if (first.starts_with("freq")) continue;  // a heading
      if (first.starts_with('p')) {
        log::warning("{}: line {}: '{}' is not removed; give its frequency and width", path,
                     lines.number(), *line);
      } else {
        add_zap_line(lines, std::move(fields), duration, spans);
      }
    }
  }
  return spans;
}

}  // namespace pleat
