#include "formats/common/coordinates.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace pleat {

std::optional<double> parse_sexagesimal(std::string_view text) {
  auto fields = split(text, ":");
  if (fields.size() == 1) fields = nonempty_pieces(text, " ");
  if (fields.empty() || fields.size() > 3) return {};
  double angle = 0;
  double unit = fields.front().starts_with('-') ? -1 : 1;
  for (const std::string_view& field : fields) {
    const auto value = parse_number(field);
    if (!value || (&field != &fields.front() && !(*value >= 0 && *value <= 60))) return {};
    angle += std::abs(*value) * unit;
    unit /= 60;
  }
  return angle;
}

std::optional<Position> checked_position(double ra, double dec) {
  if (!(ra >= 0 && ra <= 360 && std::abs(dec) <= 90) || (ra == 0 && dec == 0)) return {};
  return Position{ra, dec};
}

std::optional<Position> parse_position(std::string_view ra, std::string_view dec) {
  const auto hours = parse_sexagesimal(ra);
  const auto degrees = parse_sexagesimal(dec);
  return hours && degrees ? checked_position(15 * *hours, *degrees) : std::nullopt;
}

std::string sexagesimal_text(double angle, Count turn) {
  constexpr Count kTicks = 10000;  // in a second
  const Count ticks = std::llround(std::abs(angle) * 3600 * kTicks);
  const Count seconds = ticks / kTicks;
  return fmt::format("{}{:02}:{:02}:{:02}.{:04}", angle < 0 ? "-" : "", seconds / 3600 % turn,
                     seconds / 60 % 60, seconds % 60, ticks % kTicks);
}

}  // namespace pleat
