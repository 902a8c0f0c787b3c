#include "results/candidates_csv.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/text.hpp"
#include "model/burst_columns.hpp"

namespace pleat {
namespace {

/// `guard` goes before text that a spreadsheet would take for a formula.
std::string csv_field(std::string_view raw, const char* guard) {
  std::string text = printable(raw);
  if (text.find_first_of("=+-@ ") == 0) text.insert(0, guard);
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return '"' + replace_all(text, R"(")", R"("")") + '"';
}

template <typename Value>
std::string field_text(const Column& column, const Value& value) {
  if constexpr (std::is_same_v<Value, std::string>) {
    return column.is(Column::kPath) ? csv_path(value) : csv_field(value, "'");
  } else {
    const bool absent = !std::isfinite(value) || (column.is(Column::kZeroIsNone) && value == 0);
    return absent ? "" : fmt::format(fmt::runtime(column.format), value);
  }
}

std::string table_csv(const auto& rows, const auto& list_columns) {
  std::string text;
  const auto add_line = [&](const auto& field_of) {
    list_columns([&](const Column& column, const auto& get, const auto& /*set*/) {
      if (!column.is(Column::kStoredOnly)) text += field_of(column, get) + ',';
    });
    text.back() = '\n';
  };
  add_line([](const Column& column, const auto& /*get*/) { return std::string(column.name); });
  for (const auto& row : rows)
    add_line([&](const Column& column, const auto& get) { return field_text(column, get(row)); });
  return text;
}

}  // namespace

std::string csv_path(std::string_view path) {
  return csv_field(path, "./");
}

std::string candidates_csv(const Findings& findings) {
  return table_csv(findings.candidates,
                   [&](const auto& add) { list_candidate_columns(add, findings); });
}

std::string bursts_csv(const Findings& findings) {
  return table_csv(findings.bursts, [&](const auto& add) { list_burst_columns(add, findings); });
}

}  // namespace pleat
