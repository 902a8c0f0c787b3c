#pragma once

#include <CLI/CLI.hpp>
#include <functional>
#include <string>
#include <vector>

#include "commands.hpp"
#include "help.hpp"

namespace pleat::app {

/// Unlike CLI::Range, refuses NaN.
CLI::Validator within(double least, double most);

/// Lets it take only these values, in any letter case, and lists them in --help.
CLI::Option* one_of(CLI::Option* option, const std::vector<std::string>& names);

/// Declares the flags of one subcommand, each under a heading of its --help.
class Flags {
 public:
  using Setter = std::function<void(const std::string&)>;

  Flags(CLI::App& subcommand, Options& all, Heading heading = Heading::common)
      : command(subcommand), options(all), heading_(heading) {}

  [[nodiscard]] Flags under(Heading heading) const { return {command, options, heading}; }

  /// The arguments that are no flags.
  CLI::Option* files(const char* name, const char* help) const;
  template <typename T>
  CLI::Option* value(const char* flag, T& target, const char* value_name, const char* help) const {
    return command.add_option(flag, target, help)->type_name(value_name)->group(name_of(heading_));
  }
  CLI::Option* toggle(const char* flag, bool& target, const char* help) const;
  CLI::Option* parsed(const char* flag, const Setter& set, const char* value_name,
                      const char* help) const;
  /// `set` is given one of the names, whatever its letter case was.
  CLI::Option* choice(const char* flag, const Setter& set, const std::vector<std::string>& names,
                      const char* help) const;
  /// Stands for a config key, so only a command that reads that key gets it. With no `value_name`
  /// it takes no value, and sets the key to true.
  void key(const char* flag, const char* key, const char* value_name, const char* help) const;

  CLI::App& command;
  Options& options;

 private:
  Heading heading_;
};

// Those that several subcommands share.
/// -o DIR and --overwrite.
CLI::Option* add_folder_flags(const Flags& flags, const char* help);
void add_method_flag(const Flags& flags, const std::vector<std::string>& names);
void add_threads_flag(const Flags& flags);
void add_set_flag(const Flags& flags, const char* help);
void add_device_flags(const Flags& flags, bool takes_several = false);
/// -c, --set and the hardware.
void add_settings_flags(const Flags& flags, bool takes_several_devices = false);
void add_cleaning_flags(const Flags& flags);
void add_timing_model_flags(const Flags& flags, const char* par_help);
/// Those that apply to a filterbank, but for --invert.
void add_spectra_flags(const Flags& flags);
/// Those that say what a file holds.
void add_header_flags(const Flags& flags);
void add_invert_flag(const Flags& flags);
/// Both of those.
void add_input_flags(const Flags& flags);
/// All that a stack shares with a search, but for the outputs.
void add_range_flags(const Flags& flags, const std::vector<std::string>& methods,
                     bool takes_several_devices);
void add_search_flags(const Flags& flags, bool takes_several_devices = false);

}  // namespace pleat::app
