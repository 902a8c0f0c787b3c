#include "formats/series/time_names.hpp"

#include "base/text.hpp"
#include "base/time_units.hpp"

namespace pleat::table {
namespace {

// In lower case, with a space on each side of each.
constexpr std::string_view kTimeWords = " t time times timestamp timeunit barytime ";
constexpr std::string_view kDateWords = " jd mjd bjd hjd bmjd hmjd btjd bkjd tjd rjd julian ";
constexpr std::string_view kUnitsAsNames = " milliseconds seconds minutes hours day days ";
/// What says which clock the times follow, or what type they have, and not their unit.
constexpr std::string_view kNoUnitWords =
    " utc ut tdb tt tai met gps unix posix epoch relative elapsed barycentric topocentric "
    "double float real int integer long char numeric none null na n a ";
constexpr std::string_view kFillers = " in is are unit units of ";

/// In any letter case.
bool is_one_of(std::string_view words, std::string_view word) {
  return is_among(words, lowercase(std::string(word)));
}

std::vector<std::string_view> words_of(std::string_view text) {
  return nonempty_pieces(text, " \t_-+()[]{}/\\,:;='\"");
}

/// A unit counts before a kind of date, as in "seconds since MJD 59000".
std::optional<double> first_unit(std::span<const std::string_view> words) {
  for (const std::string_view word : words) {
    if (const auto seconds = seconds_in(word)) return seconds;
  }
  const auto is_date = [](std::string_view word) { return is_one_of(kDateWords, word); };
  return std::ranges::any_of(words, is_date) ? std::optional(kSecondsInDay) : std::nullopt;
}

bool starts_with_digit(std::string_view text) {
  return !text.empty() && text.front() >= '0' && text.front() <= '9';
}

}  // namespace

bool names_times(std::string_view name) {
  const std::vector<std::string_view> words = words_of(name);
  return !words.empty() && (is_one_of(kTimeWords, words[0]) || is_one_of(kDateWords, words[0]) ||
                            is_one_of(kUnitsAsNames, words[0]));
}

StatedUnit unit_in_cell(std::string_view cell) {
  const std::string_view text = bare_unit(cell);
  const std::vector<std::string_view> words = words_of(text);
  const auto says_nothing = [](std::string_view word) {
    return is_one_of(kNoUnitWords, word) || is_one_of(kTimeWords, word) || starts_with_digit(word);
  };
  if (std::ranges::all_of(words, says_nothing) && !starts_with_digit(text)) return {};
  // A factor, as in "10^3 s", is not read.
  return {std::string(text), starts_with_digit(text) ? std::nullopt : first_unit(words)};
}

StatedUnit unit_in_name(std::string_view name) {
  const std::vector<std::string_view> words = words_of(name);
  const std::size_t open = name.find_first_of("([{/");
  StatedUnit marked =
      open == std::string_view::npos ? StatedUnit() : unit_in_cell(name.substr(open + 1));
  if (marked.seconds) return marked;
  // "BJD (-2457000)" is in days whatever follows.
  const auto before = first_unit(words_of(name.substr(0, open)));
  if (before) return {std::string(name), before};
  if (std::ranges::count(words, "Ms") > 0) return {"Ms"};
  return marked;
}

StatedUnit unit_in_remark(std::string_view line) {
  std::vector<std::string_view> words = words_of(line);
  const auto time = std::ranges::find_if_not(words, [](std::string_view word) {
    return is_one_of(" col column columns the all x ", word) || starts_with_digit(word) ||
           is_one_of(kFillers, word);
  });
  if (time == words.end() || !is_one_of(kTimeWords, *time)) return {};
  const auto unit = std::find_if_not(
      time + 1, words.end(), [](std::string_view word) { return is_one_of(kFillers, word); });
  // "Time (min): 30" gives a value of its own.
  if (unit == words.end() || (unit + 1 != words.end() && starts_with_digit(unit[1]))) return {};
  const auto seconds = seconds_in(*unit);
  return seconds ? StatedUnit{std::string(*unit), seconds} : StatedUnit();
}

}  // namespace pleat::table
