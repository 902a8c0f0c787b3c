#include "help.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "base/text.hpp"

namespace pleat::app {
namespace {

constexpr std::size_t kHelpWidth = 100;
constexpr std::size_t kFlagColumn = 30;
constexpr std::size_t kCommandColumn = 16;

struct RetiredFlag {
  std::string_view command;  // empty for any
  std::string_view flags;
  std::string_view step;
};

constexpr RetiredFlag kRetiredFlags[] = {
    {"", " --force ",
     "give --set direct.max_additions=0 to lift the direct search's limit, or --overwrite to "
     "replace results"},
    {"validate", " -o --output --overwrite --periodogram --profile ",
     "run `pleat validate ... && pleat search ...`"}};

/// A name, and from `column` on its description, in as many lines as that takes.
std::string help_entry(const std::string& name, const std::string& text, std::size_t column) {
  std::string done;
  std::string line = "  " + name;
  bool is_full = line.size() + 2 > column;
  for (const std::string_view word : nonempty_pieces(text, " ")) {
    if (std::exchange(is_full, false) || line.size() + 1 + word.size() > kHelpWidth)
      done += std::exchange(line, "") + '\n';
    line.resize(std::max(line.size() + 1, column), ' ');
    line += word;
  }
  return done + line + '\n';
}

std::string flag_entry(const CLI::Option& option) {
  std::vector<std::string> names;
  for (const std::string& name : option.get_snames()) names.push_back("-" + name);
  for (const std::string& name : option.get_lnames()) names.push_back("--" + name);
  std::string usage = fmt::format("{}", fmt::join(names, ", "));
  if (option.get_items_expected_max() > 0) usage += " " + option.get_type_name();
  return help_entry(usage, option.get_description() + (option.get_required() ? " (required)" : ""),
                    kFlagColumn);
}

std::string positional_usage(const CLI::Option& option) {
  const std::string name = option.get_name(true) + (option.get_expected_max() > 1 ? "..." : "");
  return option.get_required() ? name : "[" + name + "]";
}

std::string help_text(const CLI::App* app, const std::string& /*name*/,
                      CLI::AppFormatMode /*mode*/) {
  const bool is_program = app->get_parent() == nullptr;
  std::string usage = is_program ? "pleat [OPTIONS] COMMAND ..."
                                 : fmt::format("pleat {} [OPTIONS]", app->get_name());
  std::string body;
  for (const CLI::Option* option : app->get_options()) {
    if (!option->get_positional()) continue;
    usage += " " + positional_usage(*option);
    body += '\n' + help_entry(option->get_name(true), option->get_description(), kFlagColumn);
  }

  std::string last_heading;
  const auto add = [&](const std::string& heading, const std::string& entry) {
    if (std::exchange(last_heading, heading) != heading) body += fmt::format("\n{}:\n", heading);
    body += entry;
  };
  for (const CLI::App* own : app->get_subcommands({}))
    add(own->get_group(), help_entry(own->get_name(), own->get_description(), kCommandColumn));
  for (const char* heading : kHeadingNames) {
    for (const CLI::Option* option : app->get_options()) {
      if (option->get_positional()) continue;
      // A flag that was given no heading is still listed.
      const bool has_heading = std::ranges::count(kHeadingNames, option->get_group()) > 0;
      if ((has_heading ? option->get_group() : kHeadingNames.front()) == heading)
        add(heading, flag_entry(*option));
    }
  }
  if (is_program) body += "\n`pleat COMMAND --help` lists the flags of a command.\n";
  return fmt::format("{}\nUsage: {}\n{}", app->get_description(), usage, body);
}

}  // namespace

std::shared_ptr<CLI::FormatterBase> make_help_formatter() {
  return std::make_shared<CLI::FormatterLambda>(help_text);
}

std::optional<std::string> explain_unknown_flag(const CLI::App& program) {
  for (const CLI::App* command : program.get_subcommands()) {
    for (const std::string& word : command->remaining()) {
      const std::string flag = word.substr(0, word.find('='));
      if (!flag.starts_with('-')) continue;
      for (const RetiredFlag& own : kRetiredFlags) {
        if ((own.command.empty() || own.command == command->get_name()) &&
            is_among(own.flags, flag))
          return fmt::format("`{}` no longer takes {}; {}", command->get_name(), flag, own.step);
      }
      std::vector<std::string> others;
      for (const CLI::App* other : program.get_subcommands({})) {
        if (other->get_option_no_throw(flag) != nullptr) others.push_back(other->get_name());
      }
      if (others.empty()) continue;
      return fmt::format("{} does not apply to `{}`; it is for {}", flag, command->get_name(),
                         fmt::join(others, ", "));
    }
  }
  return std::nullopt;
}

}  // namespace pleat::app
