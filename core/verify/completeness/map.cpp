#include "verify/completeness/map.hpp"

#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "plan/radiometer.hpp"

namespace pleat::completeness {
namespace {

/// The shades of the map reach from the first S/N, which is about the best there is, to the second.
constexpr Bounds<double> kShadedSnrs{7, 40};

std::string html_text(std::string_view raw) {
  std::string text;
  for (const char letter : printable(raw))
    text += letter == '<' ? "&lt;" : letter == '&' ? "&amp;" : std::string(1, letter);
  return text;
}

std::string cell_html(const Map& map, const MapPoint& cell) {
  if (std::isnan(cell.snr_50.value)) {
    return fmt::format("<td class=\"lost\">{}</td>",
                       cell.outcomes.empty() ? "not tried" : "never came out");
  }
  const double shade = std::clamp(
      std::log(cell.snr_50.value / kShadedSnrs.min) / std::log(kShadedSnrs.max / kShadedSnrs.min),
      0.0, 1.0);
  const std::string flux =
      map.flux_unit
          ? fmt::format("<br>{:.2g} mJy", cell.snr_50.value * cell.signal * *map.flux_unit)
          : "";
  const std::string high =
      std::isnan(cell.snr_90.value) ? "not reached" : fmt::format("{:.3g}", cell.snr_90.value);
  return fmt::format(
      "<td style=\"background: hsl({:.0f} 70% 80%)\"><b>{:.3g}</b> ± {:.1g}<br>90%: {}{}</td>",
      140 * (1 - shade), cell.snr_50.value, cell.snr_50.error, high, flux);
}

}  // namespace

double flux_unit_of(const SeriesHeader& header, double sefd) {
  require_bandwidth(header);
  return 1e3 * sefd / radiometer_gain(header);
}

std::vector<std::pair<const char*, double>> columns_of(const Map& map, const MapPoint& cell) {
  std::vector<std::pair<const char*, double>> columns{
      {"period", cell.period},
      {"ducy", cell.ducy},
      {"dm", cell.dm},
      {"nulling", cell.nulling},
      {"snr_50", cell.snr_50.value},
      {"snr_90", cell.snr_90.value},
      {"snr_50_err", cell.snr_50.error},
      {"snr_90_err", cell.snr_90.error},
      {"injections", static_cast<double>(cell.outcomes.size())}};
  if (!map.flux_unit) return columns;
  const double each = cell.signal * *map.flux_unit;
  columns.insert(columns.end(), {{"flux_50", each * cell.snr_50.value},
                                 {"flux_90", each * cell.snr_90.value},
                                 {"flux_50_err", each * cell.snr_50.error},
                                 {"flux_90_err", each * cell.snr_90.error}});
  return columns;
}

std::string map_csv(const Map& map) {
  std::string text;
  for (const auto& [name, value] : columns_of(map, {})) text += fmt::format("{},", name);
  text.back() = '\n';
  for (const MapPoint& cell : map.cells) {
    for (const auto& [name, value] : columns_of(map, cell))
      text += std::isnan(value) ? "," : fmt::format("{:.5g},", value);
    text.back() = '\n';
  }
  return text;
}

std::string map_html(const Map& map) {
  std::set<double> periods;
  std::map<std::tuple<double, double, double>, std::string> rows;  // by nulling, DM and duty
  for (const MapPoint& cell : map.cells) {
    periods.insert(cell.period);
    rows[{cell.nulling, cell.dm, cell.ducy}] += cell_html(map, cell);
  }
  std::string html = fmt::format(
      "<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\"><title>Completeness – "
      "pleat</title>\n"
      "<style>body {{ margin: 2em; font: 14px system-ui, sans-serif; color: #1c2430; }}\n"
      "td, th {{ padding: 0.6em 1em; text-align: center; }} b {{ font-size: 17px; }}\n"
      ".lost {{ background: #ddd; }}</style>\n<h1>What a search of {} would find</h1>\n"
      "<p>The large number is the ideal S/N at which half of such pulsars come out unflagged. "
      "Green is "
      "as sensitive as white noise allows, and red is five times less so.</p>\n"
      "<table><tr><th>Duty cycle<th>DM<th>Empty turns",
      html_text(map.file));
  for (const double period : periods) html += fmt::format("<th>{:.3g} s", period);
  for (const auto& [kind, cells] : rows) {
    const auto [nulling, dm, ducy] = kind;
    html += fmt::format("\n<tr><th>{:g}%<th>{:g}<th>{:g}%{}", 100 * ducy, dm, 100 * nulling, cells);
  }
  return html + "\n</table></html>\n";
}

}  // namespace pleat::completeness
