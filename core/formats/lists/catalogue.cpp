#include "formats/lists/catalogue.hpp"

#include <array>
#include <numbers>

#include "base/errors.hpp"
#include "base/files/text_lines.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/common/ecsv.hpp"
#include "timing/barycentre.hpp"

namespace pleat {
namespace {

enum Quantity {
  kName,
  kBName,
  kPeriod,
  kSpin,
  kDm,
  kRa,
  kDec,
  kElong,
  kElat,
  kPdot,
  kFdot,
  kEpoch,
  kOrbitPeriod,
  kOrbitRate,
  kOrbitSize,
  kEccentricity,
  kOther
};

/// In lower case, without punctuation.
constexpr std::array<std::string_view, kOther> kQuantityLabels{
    " name psrj jname psr pulsar psrname pulsarname source ",
    " psrb bname ",
    " p0 p0s p ps period periods periodsec ",
    " f0 f0hz freq freqhz frequency frequencyhz ",
    " dm dmpccm3 dmcm3pc dmpccc ",
    " raj rajd ra rajhms rahms rajddeg rajdeg radeg ",
    " decj decjd dec decjdms decdms decjddeg decjdeg decdeg ",
    " elong ",
    " elat ",
    " p1 pdot p1ss pdotss ",
    " f1 fdot f1s2 f1hzs ",
    " pepoch pepochmjd ",
    " pb pbd pbday pbdays ",
    " fb0 ",
    " a1 a1lts a1ltsec ",
    " ecc e "};

constexpr std::size_t kMisalignment = 3;  // characters between a value and its column's name
constexpr std::size_t kMostKnownPulsars = 1'000'000;

Quantity quantity_named(const std::string& label) {
  const std::string name = plain_name(label);
  const auto names_it = [&](std::string_view labels) { return is_among(labels, name); };
  return Quantity(std::ranges::find_if(kQuantityLabels, names_it) - kQuantityLabels.begin());
}

/// Seconds or Hz in one of a period's or a frequency's units.
std::optional<double> size_of_unit(Quantity quantity, std::string_view unit) {
  if (quantity == kPeriod) return seconds_in(unit);
  if (bare_unit(unit) == "mHz") return 1e-3;
  const std::string name = lowercase(std::string(bare_unit(unit)));
  if (name == "khz") return 1e3;
  if (name == "hz" || name == "1/s" || name == "1 / s" || name == "s^-1" || name == "s-1") return 1;
  return {};
}

struct Label {
  Quantity quantity = kOther;
  std::string unit;  // of a period or a frequency
};

/// Such as "P0", "period_ms" or "F0 [mHz]".
Label label_of(const std::string& text) {
  const std::size_t end = std::min(text.find_first_of("([_/ ", 1), text.size());
  const Quantity quantity = quantity_named(text.substr(0, end));
  if ((quantity == kPeriod || quantity == kSpin) && end < text.size()) {
    const std::string unit(bare_unit(std::string_view(text).substr(end + 1)));
    const bool is_marked = trim(std::string_view(text).substr(end)).find_first_of("([") == 0;
    // A frequency in MHz is where the pulsar was observed.
    if (size_of_unit(quantity, unit) || (is_marked && quantity == kPeriod)) return {quantity, unit};
  }
  if (const std::string name = lowercase(text);
      name.ends_with("ms") && quantity_named(name.substr(0, name.size() - 2)) == kPeriod)
    return {kPeriod, "ms"};
  return {quantity_named(text)};
}

struct CatalogueCell {
  std::string text;
  std::size_t start = 0;
};

std::vector<CatalogueCell> catalogue_cells(std::string_view line, char separator) {
  Cells texts;
  split_cells(line, separator, texts);
  std::vector<CatalogueCell> cells;
  for (const std::string_view text : texts) {
    cells.push_back({std::string(text), static_cast<std::size_t>(text.data() - line.data())});
    std::erase(cells.back().text, '"');
  }
  return cells;
}

class CatalogueReader {
 public:
  explicit CatalogueReader(const std::string& path) : lines_(path), ecsv_units_(ecsv_units(path)) {}

  std::vector<KnownPulsar> read() && {
    while (const auto line = lines_.next()) {
      if (trim(*line).empty()) {
        // psrcat heads its column of row numbers with '#'.
        if (!pulsars_.empty()) continue;
        const std::string text = std::string(*line) + ' ' + std::string(lines_.comment());
        if ((headed_ || !take_heading(text)) && trim(text).find_first_of("([,;") == 0)
          take_units(catalogue_cells(text, separator_));
      } else if (take_heading(*line)) {
        headed_ = true;
      } else if (!take_record_line(*line) && !columns_.empty()) {
        take_row(*line);
      }
    }
    finish_pulsar();
    return std::move(pulsars_);
  }

 private:
  struct Column {
    Quantity quantity;
    std::size_t start;
    std::string unit;
  };

  /// A heading names a pulsar and its period or frequency.
  bool take_heading(std::string_view line) {
    for (const char separator : {';', ',', '\t', '|', ' '}) {
      std::vector<Column> columns;
      for (const CatalogueCell& cell : catalogue_cells(line, separator)) {
        if (separator == ' ' && cell.text.find_first_of("([") == 0) {
          if (!columns.empty()) columns.back().unit = cell.text;
          continue;
        }
        Label label = label_of(cell.text);
        const auto given = ecsv_units_.find(lowercase(cell.text));
        columns.push_back({label.quantity, cell.start,
                           given != ecsv_units_.end() ? given->second : std::move(label.unit)});
      }
      const auto has = [&](Quantity first, Quantity last) {
        return std::ranges::any_of(
            columns, [&](const Column& c) { return first <= c.quantity && c.quantity <= last; });
      };
      if (!has(kName, kBName) || !has(kPeriod, kSpin)) continue;
      columns_ = std::move(columns);
      separator_ = separator;
      return true;
    }
    return false;
  }

  /// psrcat.db has a key and its value on each line, and '@' after each pulsar.
  bool take_record_line(std::string_view line) {
    const auto cells = catalogue_cells(line, ' ');
    const std::string key = cells.empty() ? "" : lowercase(cells[0].text);
    in_records_ |= cells.size() > 1 && (key == "psrj" || key == "psrb");
    if (!in_records_) return false;
    const Quantity quantity = quantity_named(key);
    if (key.starts_with('@') || (quantity <= kBName && !names_[quantity].empty())) finish_pulsar();
    if (cells.size() > 1) take_value(quantity, cells[1].text);
    return true;
  }

  void take_row(std::string_view line) {
    auto cells = catalogue_cells(line, separator_);
    const auto is_value = [](const CatalogueCell& cell) {
      return cell.text.find_first_of("([") != 0 &&
             cell.text.find_first_of("0123456789") != cell.text.npos;
    };
    // Rules, rows of units and empty rows. "(cm^-3 pc)" has a digit, and "pc/cm3" no number.
    const auto is_number = [](const CatalogueCell& cell) {
      return cell.text.find_first_of("0123456789") < 2 && !size_of_unit(kSpin, cell.text) &&
             cell.text.find_first_of("([") != 0;
    };
    if (pulsars_.empty() && std::ranges::none_of(cells, is_number)) return take_units(cells);
    if (std::ranges::none_of(cells, is_value)) return;
    if (separator_ == ' ') {
      const bool numbered = cells[0].text.find_first_not_of("0123456789") == std::string::npos;
      if (numbered && cells.size() == columns_.size() + 1) cells.erase(cells.begin());
    } else if (cells.size() > columns_.size() &&
               std::any_of(cells.begin() + std::ssize(columns_), cells.end(), is_value)) {
      lines_.refuse("there are more values than the heading has columns");
    }
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      if (columns_[i].quantity == kOther) continue;
      if (separator_ == ' ' && cells.size() != columns_.size()) {
        take_value(columns_[i].quantity, text_under(columns_[i], cells), columns_[i].unit);
      } else if (i < cells.size()) {
        take_value(columns_[i].quantity, cells[i].text, columns_[i].unit);
      }
    }
    finish_pulsar();
  }

  /// A row with no numbers, under the heading.
  void take_units(std::vector<CatalogueCell> cells) {
    // The rest of a unit that has a space in it.
    std::erase_if(cells, [&](const CatalogueCell& cell) {
      return separator_ == ' ' && cell.text.ends_with(')') &&
             cell.text.find('(') == std::string::npos;
    });
    const bool is_full = separator_ != ' ' || cells.size() == columns_.size();
    const bool has_others = std::ranges::count(columns_, kOther, &Column::quantity) > 0;
    for (std::size_t i = 0; i < columns_.size(); ++i) {
      Column& column = columns_[i];
      if (column.quantity != kPeriod && column.quantity != kSpin) continue;
      std::vector<const CatalogueCell*> fitting;
      for (const CatalogueCell& cell : cells) {
        if (size_of_unit(column.quantity, cell.text)) fitting.push_back(&cell);
      }
      const auto under = std::ranges::find_if(cells, [&](const CatalogueCell& cell) {
        return is_full ? &cell == cells.data() + i : offset_of(cell, column) <= kMisalignment;
      });
      const auto is_scaled = [&](const CatalogueCell* cell) {
        return size_of_unit(column.quantity, cell->text) != 1;
      };
      if (separator_ == ' ' && !has_others && fitting.size() == 1) {
        column.unit = fitting[0]->text;
      } else if (under != cells.end()) {
        if (under->text.find_first_not_of("-=_*: ") != std::string::npos && !fitting.empty())
          column.unit = under->text;
        if (under->text.find_first_of("([") == 0) column.unit = under->text;
      } else if (const auto other = std::ranges::find_if(fitting, is_scaled);
                 other != fitting.end()) {
        lines_.refuse(fmt::format("the unit {} does not line up with the heading", (*other)->text));
      }
    }
  }

  static std::size_t offset_of(const CatalogueCell& cell, const Column& column) {
    return std::max(cell.start, column.start) - std::min(cell.start, column.start);
  }

  /// In psrcat's long tables, errors and references follow the values and have no names.
  [[nodiscard]] const std::string& text_under(const Column& column,
                                              const std::vector<CatalogueCell>& cells) const {
    const auto offset = [&](const CatalogueCell& cell) { return offset_of(cell, column); };
    const auto nearest = std::ranges::min_element(cells, {}, offset);
    if (offset(*nearest) > kMisalignment) {
      lines_.refuse("the values do not line up with the heading");
    }
    return nearest->text;
  }

  void take_value(Quantity quantity, std::string text, std::string_view unit = {}) {
    if (quantity == kOther || is_among("  * - -- na n/a nan null none ", lowercase(text))) return;
    if (quantity <= kBName) {
      if (names_[quantity].empty()) names_[quantity] = std::move(text);
      return;
    }
    // Between commas, a quoted comma could as well mark thousands.
    if (separator_ != ',') std::ranges::replace(text, ',', '.');
    auto value = number_in(text, quantity);
    // These only widen or move a match, so a row can do without them.
    if (quantity >= kPdot) {
      if (!values_[quantity]) values_[quantity] = value;
      return;
    }
    if (value && quantity <= kSpin && !bare_unit(unit).empty()) {
      const auto size = size_of_unit(quantity, unit);
      if (!size)
        lines_.refuse(
            fmt::format("the unit '{:.40}' is not one that pleat is sure of", bare_unit(unit)));
      *value *= *size;
    }
    const bool signed_angle = quantity == kDec || quantity == kElat;
    const bool possible =
        value && (quantity <= kSpin ? *value > 0
                  : quantity == kDm ? *value >= 0
                                    : std::abs(*value) <= (signed_angle ? 90 : 360));
    if (!possible) {
      const char* what = quantity <= kSpin ? "period or frequency"
                         : quantity == kDm ? "DM"
                                           : "coordinate";
      lines_.refuse(fmt::format("'{}' is not a possible {}", text.substr(0, 40), what));
    }
    if (!values_[quantity]) values_[quantity] = value;
  }

  /// An uncertainty in brackets may follow. Coordinates are in degrees unless they are sexagesimal.
  static std::optional<double> number_in(std::string text, Quantity quantity) {
    if (const std::size_t open = text.find('('); open != std::string::npos)
      text.erase(open, text.find(')') + 1 - open);
    if (const auto number = parse_number(text)) return number;
    const auto angle = parse_sexagesimal(text);
    if (!angle || (quantity != kRa && quantity != kDec)) return {};
    return *angle * (quantity == kRa ? 15 : 1);
  }

  /// Values that no pulsar has are in some other unit, and are left out.
  static void take_changes(std::span<const std::optional<double>> values, KnownPulsar& pulsar) {
    constexpr double kMostPdot = 1e-7;
    constexpr double kMostSpeed = 0.01;
    const double squared = pulsar.frequency * pulsar.frequency;
    const double slowing = values[kFdot].value_or(-values[kPdot].value_or(0) * squared);
    if (std::abs(slowing) < kMostPdot * squared) pulsar.spin_down = slowing;
    if (values[kEpoch] > kDatedMjds.min && values[kEpoch] < kDatedMjds.max)
      pulsar.epoch = values[kEpoch];
    const double rate =
        values[kOrbitRate].value_or(1 / (values[kOrbitPeriod].value_or(HUGE_VAL) * kSecondsInDay));
    const double e = values[kEccentricity].value_or(0);
    const double speed =
        2 * std::numbers::pi * rate * values[kOrbitSize].value_or(0) * std::sqrt((1 + e) / (1 - e));
    if (speed > 0 && speed < kMostSpeed) pulsar.orbital_speed = speed;
  }

  /// psrcat lists a few sources that have no period. They can match nothing.
  void finish_pulsar() {
    const auto names = std::exchange(names_, {});
    const auto values = std::exchange(values_, {});
    KnownPulsar pulsar{.name = names[names[kName].empty() ? kBName : kName],
                       .frequency = values[kSpin].value_or(0),
                       .dm = values[kDm]};
    if (const auto period = values[kPeriod]) pulsar.frequency = 1 / *period;
    if (pulsar.frequency == 0) return;
    if (pulsar.name.empty()) lines_.refuse("the pulsar has no name");
    if (const auto ra = values[kRa], dec = values[kDec]; ra && dec) {
      pulsar.position = Position{*ra, *dec};
    } else if (const auto along = values[kElong], up = values[kElat]; along && up) {
      pulsar.position = from_ecliptic(*along, *up);
    }
    take_changes(values, pulsar);
    if (pulsars_.size() == kMostKnownPulsars) lines_.refuse("it lists over a million pulsars");
    pulsars_.push_back(std::move(pulsar));
  }

  TextLines lines_;
  std::map<std::string, std::string> ecsv_units_;
  std::vector<Column> columns_;
  char separator_ = ' ';
  bool headed_ = false;  // by a line that is no comment
  bool in_records_ = false;
  std::array<std::string, kBName + 1> names_;  // of the pulsar that is being read
  std::array<std::optional<double>, kOther> values_;
  std::vector<KnownPulsar> pulsars_;
};

}  // namespace

std::vector<KnownPulsar> read_catalogue(const std::string& path) {
  std::vector<KnownPulsar> pulsars = CatalogueReader(path).read();
  if (pulsars.empty()) {
    throw InputError(
        "{}: lists no pulsar. A catalogue is psrcat.db, or a table whose heading has NAME or PSRJ, "
        "and P0 or F0",
        path);
  }
  return pulsars;
}

}  // namespace pleat
