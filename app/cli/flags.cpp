#include "flags.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.hpp"
#include "base/time_units.hpp"
#include "config/key_uses.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/series/samples.hpp"

namespace pleat::app {
namespace {

/// Either end may be left out.
Bounds<double> time_span(const std::string& text) {
  const auto ends = split(text, ":");
  const auto start = ends.front().empty() ? 0 : parse_time(ends.front());
  const auto end = ends.back().empty() ? HUGE_VAL : parse_time(ends.back());
  if (ends.size() != 2 || !start || !end || *start < 0 || *start >= *end)
    throw CLI::ValidationError("--time",
                               text + " is not START:END, from 0 on and with START first");
  return {*start, *end};
}

/// A right ascension of several fields is in hours, and a single number in degrees.
Position position_in(const std::string& text) {
  const auto angles = split(text, ",");
  const auto ra = parse_sexagesimal(angles.front());
  const auto dec = parse_sexagesimal(angles.back());
  const double degrees = parse_number(angles.front()) ? 1 : 15;
  const auto position =
      angles.size() == 2 && ra && dec ? checked_position(degrees * *ra, *dec) : std::nullopt;
  if (!position) {
    throw CLI::ValidationError(
        "--position", text + " is not RA,DEC, as in 18:30:40.8,-06:45:17 or 277.67,-6.755");
  }
  return *position;
}

Bounds<double> energy_span(const std::string& text) {
  const auto ends = split(text, ":");
  const auto least = parse_number(ends.front());
  const auto most = parse_number(ends.back());
  if (ends.size() != 2 || !least || !most || *least > *most)
    throw CLI::ValidationError("--energy", text + " is not of the form MIN:MAX");
  return {*least, *most};
}

Flags::Setter key_setter(Options& options, const char* flag, const char* key) {
  return [&options, flag, key](const std::string& value) {
    options.key_flags.push_back({flag, key, value});
  };
}

}  // namespace

CLI::Validator within(double least, double most) {
  const auto check = [=](const std::string& text) {
    const auto value = parse_number(text);
    return value && *value >= least && *value <= most
               ? ""
               : fmt::format("{} is not a number from {:g} to {:g}", text, least, most);
  };
  return {check, ""};
}

CLI::Option* one_of(CLI::Option* option, const std::vector<std::string>& names) {
  return option->transform(CLI::IsMember(names, CLI::ignore_case).description(""))
      ->type_name(fmt::format("{{{}}}", fmt::join(names, ",")));
}

CLI::Option* Flags::files(const char* name, const char* help) const {
  return command.add_option(name, options.files, help);
}

CLI::Option* Flags::toggle(const char* flag, bool& target, const char* help) const {
  return command.add_flag(flag, target, help)->group(name_of(heading_));
}

CLI::Option* Flags::parsed(const char* flag, const Setter& set, const char* value_name,
                           const char* help) const {
  return command.add_option_function<std::string>(flag, set, help)
      ->type_name(value_name)
      ->group(name_of(heading_));
}

CLI::Option* Flags::choice(const char* flag, const Setter& set,
                           const std::vector<std::string>& names, const char* help) const {
  return one_of(parsed(flag, set, "", help), names);
}

void Flags::key(const char* flag, const char* key, const char* value_name, const char* help) const {
  if (!does_part(command.get_name(), use_of_key(key).part)) return;
  const Setter set = key_setter(options, flag, key);
  if (value_name != nullptr) {
    parsed(flag, set, value_name, help);
  } else {
    command
        .add_flag_callback(
            flag, [set] { set("true"); }, help)
        ->group(name_of(heading_));
  }
}

CLI::Option* add_folder_flags(const Flags& flags, const char* help) {
  CLI::Option* folder = flags.value("-o,--output", flags.options.output, "DIR", help);
  flags.toggle("--overwrite", flags.options.overwrite, "Replace earlier results");
  return folder;
}

void add_method_flag(const Flags& flags, const std::vector<std::string>& names) {
  flags.choice("--method", key_setter(flags.options, "--method", "method"), names,
               "How to fold; auto chooses for each range");
}

void add_threads_flag(const Flags& flags) {
  flags.under(Heading::hardware)
      .value("--threads", flags.options.backend.threads, "N", "Host threads (default: all cores)")
      ->check(within(1, 4096));
}

void add_set_flag(const Flags& flags, const char* help) {
  flags.under(Heading::settings)
      .value("--set", flags.options.overrides, "KEY=VALUE", help)
      ->allow_extra_args(false);
}

void add_device_flags(const Flags& flags, bool takes_several) {
  flags.under(Heading::hardware)
      .value("--device", flags.options.backend.device, "N|NAME",
             takes_several ? "OpenCL devices: a number, part of a name, a list such as 0,1, or all"
                           : "OpenCL device: its number, or part of its name");
  add_threads_flag(flags);
}

void add_settings_flags(const Flags& flags, bool takes_several_devices) {
  Options& options = flags.options;
  flags.under(Heading::settings)
      .value("-c,--config", options.configs, "FILE",
             "A config file, or a preset: survey, coarse, short, fast or plain")
      ->allow_extra_args(false);
  add_set_flag(flags, "Set one config key; may be given again");
  one_of(flags.under(Heading::hardware)
             .value("--backend", options.backend.name, "",
                    "auto takes a GPU if there is one, else cpu"),
         {"auto", "opencl", "cpu", "reference"});
  add_device_flags(flags, takes_several_devices);
}

void add_cleaning_flags(const Flags& flags) {
  const Flags own = flags.under(Heading::cleaning);
  own.key("--mask", "clean.mask", "FILE", "An rfifind mask");
  own.key("--flag-channels", "clean.channels", "LIST", "Channels to leave out, such as 0-15,200");
  own.key("--zero-dm", "clean.zero_dm", nullptr, "Subtract each spectrum's mean");
  own.key("--mains", "clean.mains", "HZ", "Remove mains and its harmonics");
  own.value("--zap", flags.options.zap, "FILE", "Remove the lines in a .birds or .zaplist file")
      ->allow_extra_args(false);
  own.key("--whiten", "clean.whiten", nullptr, "Whiten red noise, for dedisperse or -c plain");
}

void add_timing_model_flags(const Flags& flags, const char* par_help) {
  flags.key("--par", "par", "FILE", par_help);
  flags.under(Heading::input)
      .key("--site", "site", "SITE", "An observatory, or LONGITUDE,LATITUDE,HEIGHT");
}

void add_spectra_flags(const Flags& flags) {
  const Flags own = flags.under(Heading::input);
  InputOptions& input = flags.options.input;
  own.parsed(
      "--time", [&input](const std::string& text) { input.time = time_span(text); }, "START:END",
      "Take only this part, in seconds from the start or as in 2min:1h");
  own.parsed(
      "--position", [&input](const std::string& text) { input.position = position_in(text); },
      "RA,DEC", "J2000, as in 18:30:40.8,-06:45:17 or in degrees");
  own.value("--ifs", input.ifs, "N", "Add the first N IFs: 1 for IQUV, 2 for AABBCRCI")
      ->check(within(1, 16));
  std::vector<std::string> types;
  for (int type = 0; type <= static_cast<int>(SampleType::float64); ++type) {
    types.emplace_back(sample_type_name(static_cast<SampleType>(type)));
  }
  const auto set_type = [&input, types](const std::string& name) {
    input.type = static_cast<SampleType>(std::ranges::find(types, name) - types.begin());
  };
  own.choice("--dtype", set_type, types, "The type of the samples, where the header lacks it");
}

void add_header_flags(const Flags& flags) {
  add_spectra_flags(flags);
  const Flags own = flags.under(Heading::input);
  InputOptions& input = flags.options.input;
  own.choice(
      "--format", [&input](const std::string& name) { input.raw = name == "raw"; }, {"auto", "raw"},
      "raw is for samples that have no header");
  own.value("--tsamp", input.tsamp, "SECONDS", "The sample time");
  std::vector<std::string> units;
  for (const TimeUnit& unit : time_units()) units.emplace_back(unit.symbol);
  own.choice(
      "--time-unit", [&input](const std::string& name) { input.time_unit = seconds_in(name); },
      units, "The unit of a table's times");
  own.value("--column", input.column, "NAME|N", "A table's values: a name, or a number from 1");
  own.value("--dataset", input.dataset, "NAME", "The series within an HDF5 file");
  own.parsed(
      "--energy", [&input](const std::string& text) { input.energy = energy_span(text); },
      "MIN:MAX", "Events to keep, by PI or PHA");
  own.value("--weights", input.weights, "COLUMN", "The weights of events");
}

void add_invert_flag(const Flags& flags) {
  flags.under(Heading::input)
      .toggle("--invert", flags.options.input.invert, "The signal is of dips, not pulses");
}

void add_input_flags(const Flags& flags) {
  add_header_flags(flags);
  add_invert_flag(flags);
}

void add_range_flags(const Flags& flags, const std::vector<std::string>& methods,
                     bool takes_several_devices) {
  flags.value("--period", flags.options.period, "MIN:MAX",
              "Periods to search, in seconds or as in 2min:0.5d");
  flags.key("--dm", "dm", "MIN:MAX[:STEP]", "DMs to search, in pc/cm^3");
  flags.key("--snr-min", "threshold.snr_min", "SNR", "The lowest S/N to report (default: about 7)");
  const Flags trials = flags.under(Heading::trials);
  trials.value("--bins", flags.options.bins, "MIN:MAX", "Phase bins (default: by the period)");
  add_method_flag(trials, methods);
  add_timing_model_flags(trials, "Search in the frame of this ephemeris's orbit");
  flags.under(Heading::outputs)
      .key("--catalogue", "sift.catalogue", "FILE",
           "Name known pulsars, from a psrcat or CSV listing");
  add_cleaning_flags(flags);
  add_settings_flags(flags, takes_several_devices);
  add_input_flags(flags);
}

void add_search_flags(const Flags& flags, bool takes_several_devices) {
  add_range_flags(flags, {"auto", "fourier", "ffa", "direct", "points"}, takes_several_devices);
  flags.key("--accel", "accel", "MIN:MAX[:STEP]", "Accelerations to search, in m/s^2");
  const Flags trials = flags.under(Heading::trials);
  trials.key("--jerk", "jerk", "MIN:MAX[:STEP]", "Jerks to search, in m/s^3");
  trials.key("--orbit", "orbit", "PB_MIN:PB_MAX:X_MAX",
             "Circular orbits to search, in seconds and light-seconds");
}

}  // namespace pleat::app
