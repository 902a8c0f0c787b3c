#include "formats/lists/observation_list.hpp"

#include <glob.h>

#include <filesystem>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/files/text_lines.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

constexpr std::string_view kListSeparators = " \t,;";
constexpr std::size_t kLongestObservationName = 100;

/// The name is as it was written, or empty.
ListedObservation parse_list_line(std::string_view line, const TextLines& lines) {
  ListedObservation observation;
  std::vector<std::string>& words = observation.patterns;
  while (true) {
    line.remove_prefix(std::min(line.find_first_not_of(kListSeparators), line.size()));
    if (line.empty() || line.front() == '#') return observation;
    std::string word;
    if (line.front() == '"' || line.front() == '\'') {
      const std::size_t end = line.find(line.front(), 1);
      if (end == std::string_view::npos) lines.refuse("a quotation mark is not closed");
      word = line.substr(1, end - 1);
      line.remove_prefix(end + 1);
    }
    const std::string_view bare = line.substr(0, line.find_first_of(kListSeparators));
    line.remove_prefix(bare.size());
    word += bare;
    if (!bare.ends_with(':')) {
      if (!word.empty()) words.push_back(word);
      continue;
    }
    if (!observation.name.empty()) lines.refuse("it has two names; quote a file that ends in ':'");
    word.pop_back();
    for (const std::string& earlier : std::exchange(words, {})) observation.name += earlier + ' ';
    observation.name += word;
  }
}

/// Letters, digits and ._+- only, starting with one of the first two. May be empty.
std::string safe_folder_name(std::string_view text) {
  std::string name;
  for (const unsigned char letter : text.substr(0, kLongestObservationName)) {
    if (std::isalnum(letter) != 0) {
      name += static_cast<char>(letter);
    } else if (!name.empty()) {
      name += letter == '.' || letter == '+' || letter == '-' ? static_cast<char>(letter) : '_';
    }
  }
  return name.substr(0, name.find_last_not_of("._+-") + 1);
}

/// The file's stem as far as any wildcard or, failing that, its folder.
std::string name_after_pattern(const std::filesystem::path& pattern) {
  const std::string stem = pattern.stem();
  for (const std::string& text :
       {stem.substr(0, stem.find_first_of("*?[")), pattern.parent_path().filename().string()}) {
    if (std::string name = safe_folder_name(text); !name.empty()) return name;
  }
  return "observation";
}

}  // namespace

std::vector<ListedObservation> read_observation_list(const std::string& path) {
  std::vector<ListedObservation> observations;
  std::set<std::string> taken{"observations.csv", "search.journal", "candyjar"};
  TextLines lines(path);
  while (const auto text = lines.next()) {
    std::string line(*text);
    if (!lines.comment().empty()) (line += '#') += lines.comment();  // it may be part of a name
    ListedObservation observation = parse_list_line(line, lines);
    if (observation.patterns.empty()) {
      if (observation.name.empty()) continue;
      lines.refuse(fmt::format("'{}' has no files", observation.name));
    }
    observation.name = safe_folder_name(observation.name);
    if (!observation.name.empty() && !taken.insert(lowercase(observation.name)).second) {
      lines.refuse(fmt::format("the name '{}' is already taken", observation.name));
    }
    observations.push_back(std::move(observation));
  }
  if (observations.empty()) throw InputError("{}: lists no observations", path);

  std::map<std::string, Count> uses;
  for (ListedObservation& observation : observations) {
    if (!observation.name.empty()) continue;
    const std::string stem = name_after_pattern(observation.patterns.front());
    do {
      const Count use = ++uses[stem];
      observation.name = use == 1 ? stem : fmt::format("{}-{}", stem, use);
    } while (!taken.insert(lowercase(observation.name)).second);
  }
  return observations;
}

std::vector<std::string> listed_files(const ListedObservation& observation,
                                      const std::string& list_path) {
  const std::filesystem::path folder = std::filesystem::path(list_path).parent_path();
  std::string escaped;
  for (const char letter : folder.string()) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  std::vector<std::string> files;
  for (const std::string& pattern : observation.patterns) {
    glob_t found{};
    if (!path_exists(folder / pattern) && glob((std::filesystem::path(escaped) / pattern).c_str(),
                                               GLOB_NOSORT, nullptr, &found) == 0) {
      // By bytes, so that no node's locale has a say.
      const auto first = files.insert(files.end(), found.gl_pathv, found.gl_pathv + found.gl_pathc);
      std::sort(first, files.end());
    } else {
      files.push_back(folder / pattern);
    }
    globfree(&found);
  }
  return files;
}

}  // namespace pleat
