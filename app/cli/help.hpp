#pragma once

#include <CLI/CLI.hpp>
#include <array>
#include <memory>
#include <optional>
#include <string>

// What the program says of its own flags.
namespace pleat::app {

/// The headings of --help, in their order.
enum class Heading {
  common,
  trials,
  pulsar,
  noise,
  band,
  outputs,
  long_runs,
  input,
  cleaning,
  settings,
  hardware,
  messages
};

constexpr std::array kHeadingNames{"Common",
                                   "More on what to search",
                                   "The pulsar",
                                   "The noise",
                                   "A filterbank",
                                   "Outputs",
                                   "Lists and long runs",
                                   "Reading the input",
                                   "Cleaning, beyond what is automatic",
                                   "Settings",
                                   "Hardware",
                                   "Messages"};

inline const char* name_of(Heading heading) {
  return kHeadingNames.at(static_cast<std::size_t>(heading));
}

/// Subcommands are listed by their groups, in the order that they were added.
std::shared_ptr<CLI::FormatterBase> make_help_formatter();

/// Why the chosen subcommand does not take a flag that it was given, if another does or once did.
std::optional<std::string> explain_unknown_flag(const CLI::App& program);

}  // namespace pleat::app
