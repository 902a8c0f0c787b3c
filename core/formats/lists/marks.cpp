#include "formats/lists/marks.hpp"

#include <map>

#include "base/errors.hpp"
#include "base/files/text_lines.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

class MarksReader {
 public:
  explicit MarksReader(const std::string& path) : path_(path), lines_(path) {}

  std::vector<Mark> read() && {
    std::vector<Mark> marks;
    while (const auto start = lines_.next()) {
      line_ = *start;
      if (!lines_.comment().empty()) line_.append("#").append(lines_.comment());  // part of a name
      if (columns_.empty()) {
        take_heading();
        continue;
      }
      split_cells(line_, separator_, cells_);
      if (!text("mark").empty()) marks.push_back(mark());
    }
    if (columns_.empty())
      throw InputError("{}: is not a marks.csv: no heading has mark, period and dm", path_);
    return marks;
  }

 private:
  void take_heading() {
    for (const char separator : {',', ';', '\t'}) {
      split_cells(line_, separator, cells_);
      for (std::size_t i = 0; i < cells_.size(); ++i)
        columns_[lowercase(std::string(cells_[i]))] = i;
      separator_ = separator;
      if (columns_.contains("mark") && columns_.contains("period") && columns_.contains("dm"))
        return;
      columns_.clear();
    }
  }

  [[nodiscard]] std::string text(const char* name) const {
    const auto column = columns_.find(name);
    if (column == columns_.end() || column->second >= cells_.size()) return "";
    return replace_all(cells_[column->second], R"("")", R"(")");
  }

  [[nodiscard]] double number(const char* name) const {
    std::string cell = text(name);
    std::ranges::replace(cell, ',', '.');
    const std::optional<double> value = parse_number(cell);
    if (!value) lines_.refuse(fmt::format("the {} is '{:.40}', not a number", name, cell));
    return *value;
  }

  /// Without what kept a spreadsheet from taking it for a formula.
  [[nodiscard]] std::string unguarded(const char* name, std::string_view guard) const {
    const std::string cell = text(name);
    const bool is_guarded =
        cell.starts_with(guard) && cell.find_first_of("=+-@ ", guard.size()) == guard.size();
    return is_guarded ? cell.substr(guard.size()) : cell;
  }

  [[nodiscard]] Mark mark() const {
    Mark own{lowercase(text("mark")),
             unguarded("reviewer", "'"),
             unguarded("file", "./"),
             number("period"),
             number("dm"),
             unguarded("observation", "'")};
    if (own.mark != "pulsar" && own.mark != "maybe" && own.mark != "rfi" && own.mark != "noise")
      lines_.refuse(fmt::format("the mark '{:.40}' is not pulsar, maybe, rfi or noise", own.mark));
    return own;
  }

  std::string path_;
  TextLines lines_;
  std::string line_;
  Cells cells_;
  char separator_ = ',';
  std::map<std::string, std::size_t> columns_;
};

}  // namespace

std::vector<Mark> read_marks(const std::string& path) {
  return MarksReader(path).read();
}

}  // namespace pleat
