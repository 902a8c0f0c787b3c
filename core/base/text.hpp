#pragma once

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pleat {

inline std::string lowercase(std::string text) {
  std::transform(text.begin(), text.end(), text.begin(),
                 [](unsigned char letter) { return std::tolower(letter); });
  return text;
}

inline std::string_view trim(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

/// With control characters, and bytes that are not UTF-8, spelt out as \n, \x1b and so on.
std::string printable(std::string_view text);

/// The pieces between any of the separators, trimmed. Empty ones are kept.
inline std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  while (true) {
    const std::size_t end = text.find_first_of(separators);
    pieces.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return pieces;
    text.remove_prefix(end + 1);
  }
}

/// The same without the empty ones.
std::vector<std::string_view> nonempty_pieces(std::string_view text, std::string_view separators);

std::string replace_all(std::string_view text, std::string_view from, std::string_view to);

/// Only its letters and digits, in lower case.
std::string plain_name(std::string name);

/// Each of the `words` has a space on each side.
bool is_among(std::string_view words, std::string_view word);

/// Empty unless all of the text is one finite number.
inline std::optional<double> parse_number(std::string_view text) {
  text = trim(text);
  if (text.starts_with('+')) text.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(value)) return {};
  return value;
}

}  // namespace pleat
