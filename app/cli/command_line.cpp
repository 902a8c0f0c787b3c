#include <CLI/CLI.hpp>

#include "base/embedded.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "commands.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/series/samples.hpp"

namespace pleat::app {
namespace {

CLI::Validator one_of(std::vector<std::string> names) {
  return CLI::IsMember(std::move(names), CLI::ignore_case);
}

/// Unlike CLI::Range, refuses NaN.
CLI::Validator within(double least, double most) {
  const auto check = [=](const std::string& text) {
    const auto value = parse_number(text);
    return value && *value >= least && *value <= most
               ? ""
               : fmt::format("{} is not a number from {:g} to {:g}", text, least, most);
  };
  return {check, ""};
}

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

void add_input_flags(CLI::App& command, Options& options) {
  const auto set_format = [&](const std::string& name) { options.input.raw = name == "raw"; };
  command.add_option_function<std::string>("--format", set_format, "raw for headerless samples")
      ->transform(one_of({"auto", "raw"}));
  std::vector<std::string> types;
  for (int type = 0; type <= static_cast<int>(SampleType::float64); ++type) {
    types.emplace_back(sample_type_name(static_cast<SampleType>(type)));
  }
  const auto set_type = [&options, types](const std::string& name) {
    options.input.type =
        static_cast<SampleType>(std::find(types.begin(), types.end(), name) - types.begin());
  };
  command.add_option_function<std::string>("--dtype", set_type, "Type of raw samples")
      ->transform(one_of(types));
  command.add_option("--tsamp", options.input.tsamp, "Sample time in seconds");
  std::vector<std::string> units;
  for (const TimeUnit& unit : time_units()) units.emplace_back(unit.symbol);
  const auto set_unit = [&](const std::string& name) {
    options.input.time_unit = seconds_in(name);
  };
  command.add_option_function<std::string>("--time-unit", set_unit, "Unit of a table's times")
      ->transform(one_of(units));
  command.add_option("--column", options.input.column, "A table's values: name, or number from 1");
  command.add_option("--dataset", options.input.dataset, "The series within an HDF5 file");
  const auto set_energy = [&](const std::string& text) {
    const auto ends = split(text, ":");
    const auto least = parse_number(ends.front());
    const auto most = parse_number(ends.back());
    if (ends.size() != 2 || !least || !most || *least > *most)
      throw CLI::ValidationError("--energy", text + " is not of the form MIN:MAX");
    options.input.energy = {*least, *most};
  };
  command.add_option_function<std::string>("--energy", set_energy, "Events to keep, by PI or PHA")
      ->type_name("MIN:MAX");
  command.add_option("--weights", options.input.weights, "The column with the weights of events")
      ->type_name("COLUMN");
  command
      .add_option_function<std::string>(
          "--time", [&](const std::string& text) { options.input.time = time_span(text); },
          "Take only this part, in seconds from the start or as in 2min:1h")
      ->type_name("START:END");
  command
      .add_option_function<std::string>(
          "--position",
          [&](const std::string& text) { options.input.position = position_in(text); },
          "J2000, as in 18:30:40.8,-06:45:17 or in degrees")
      ->type_name("RA,DEC");
  command.add_option("--ifs", options.input.ifs, "Add the first N IFs: 1 for IQUV, 2 for AABBCRCI")
      ->type_name("N")
      ->check(within(1, 16));
  command.add_flag("--invert", options.input.invert, "Look for dips, not pulses");
}

CLI::Option* add_key_option(CLI::App& command, Options& options, const char* flag, const char* key,
                            const char* value_name, const char* help) {
  const auto note = [&options, flag, key](const std::string& value) {
    options.key_flags.push_back({flag, key, value});
  };
  return command.add_option_function<std::string>(flag, note, help)->type_name(value_name);
}

void add_key_switch(CLI::App& command, Options& options, const char* flag, const char* key,
                    const char* help) {
  const auto note = [&options, flag, key] { options.key_flags.push_back({flag, key, "true"}); };
  command.add_flag_callback(flag, note, help);
}

void add_cleaning_flags(CLI::App& command, Options& options) {
  add_key_option(command, options, "--mains", "clean.mains", "HZ",
                 "Remove mains and its harmonics");
  command.add_option("--zap", options.zap, "Remove the lines in a .birds or .zaplist file")
      ->type_name("FILE")
      ->allow_extra_args(false);
  add_key_switch(command, options, "--whiten", "clean.whiten",
                 "Whiten red noise, for dedisperse or -c plain");
  add_key_option(command, options, "--mask", "clean.mask", "FILE", "An rfifind mask");
  add_key_option(command, options, "--flag-channels", "clean.channels", "LIST",
                 "Channels to leave out, such as 0-15,200");
  add_key_switch(command, options, "--zero-dm", "clean.zero_dm", "Subtract each spectrum's mean");
}

void add_threads_flag(CLI::App& command, Options& options) {
  command.add_option("--threads", options.backend.threads, "Host threads (default: all cores)")
      ->check(within(1, 4096));
}

void add_set_flag(CLI::App& command, Options& options, const char* help) {
  command.add_option("--set", options.overrides, help)
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false);
}

void add_backend_flags(CLI::App& command, Options& options) {
  command.add_option("--device", options.backend.device,
                     "OpenCL device: index, or part of its name");
  add_threads_flag(command, options);
  add_set_flag(command, options, "Override one config key");
}

void add_settings_flags(CLI::App& command, Options& options) {
  command
      .add_option("-c,--config", options.configs,
                  "Config file, or preset: survey, coarse, short, fast")
      ->type_name("FILE")
      ->allow_extra_args(false);
  command
      .add_option("--backend", options.backend.name, "auto takes a GPU if there is one, else cpu")
      ->transform(one_of({"auto", "opencl", "cpu", "reference"}));
  add_backend_flags(command, options);
}

void add_timing_model_flags(CLI::App& command, Options& options, const char* par_help) {
  add_key_option(command, options, "--site", "site", "SITE",
                 "An observatory, or LONGITUDE,LATITUDE,HEIGHT");
  add_key_option(command, options, "--par", "par", "FILE", par_help);
}

/// Those that a stack shares with a search.
void add_range_flags(CLI::App& command, Options& options) {
  command
      .add_option("--period", options.period, "Periods to search, in seconds or as in 2min:0.5d")
      ->type_name("MIN:MAX");
  command.add_option("--bins", options.bins, "Phase bins")->type_name("MIN:MAX");
  add_key_option(command, options, "--method", "method", "NAME", "Search method")
      ->transform(one_of({"auto", "fourier", "ffa", "direct", "points"}));
  add_key_option(command, options, "--dm", "dm", "MIN:MAX[:STEP]", "DMs to search, in pc/cm^3");
  add_timing_model_flags(command, options, "Search in the frame of this ephemeris's orbit");
  add_key_option(command, options, "--snr-min", "threshold.snr_min", "X", "Lowest S/N reported");
  add_key_option(command, options, "--catalogue", "sift.catalogue", "FILE",
                 "Known pulsars: a psrcat or CSV listing");
  add_cleaning_flags(command, options);
  add_settings_flags(command, options);
  add_input_flags(command, options);
}

void add_search_flags(CLI::App& command, Options& options) {
  add_key_option(command, options, "--accel", "accel", "MIN:MAX[:STEP]",
                 "Accelerations to search, in m/s^2");
  add_key_option(command, options, "--jerk", "jerk", "MIN:MAX[:STEP]", "Jerks to search, in m/s^3");
  add_key_option(command, options, "--orbit", "orbit", "PB_MIN:PB_MAX:X_MAX",
                 "Circular orbits to search, in seconds and light-seconds");
  command.add_flag("--force", options.force, "Run a direct search however long it would take");
  add_range_flags(command, options);
}

void add_folder_flags(CLI::App& command, Options& options) {
  command.add_option("-o,--output", options.output, "Folder for the results")
      ->type_name("DIR")
      ->required();
  command.add_flag("--overwrite", options.overwrite, "Replace earlier results");
}

void add_resume_flag(CLI::App& command, Options& options) {
  command.add_flag("--resume", options.resume, "Go on from the work saved in the folder, if any")
      ->excludes("--overwrite");
}

void allow_several_devices(CLI::App& command) {
  command.get_option("--device")
      ->description("OpenCL devices: index or part of a name, a list such as 0,1, or all");
}

void add_survey_flags(CLI::App& command, Options& options) {
  command.add_option("--observations", options.observations, "A file that lists one to a line")
      ->type_name("LIST")
      ->excludes("FILE");
  add_resume_flag(command, options);
  command.add_option("--shard", options.shard, "Do part I of N, from 0, for `merge` to join")
      ->type_name("I/N")
      ->needs("--output")
      ->check([](const std::string& text) { return text.empty() ? "expected I/N" : ""; });
}

void add_timing_flags(CLI::App& command, Options& options) {
  command.add_option("--samples", options.samples, "Series length, in place of the workload's own")
      ->check(within(16, 1e12));
  command.add_option("--repeats", options.repeats, "Timed runs")->check(within(1, 1000));
}

void add_simulate_flags(CLI::App& command, Options& options) {
  command.add_option("-o,--output", options.output, "File to write: .inf, .dat, .tim or .fil")
      ->required();
  command.add_flag("--overwrite", options.overwrite, "Replace the file if it exists");
  auto* inject = command.add_option("--inject", options.files, "Add the pulsar to this file")
                     ->expected(1)
                     ->type_name("FILE");
  add_input_flags(command, options);
  command.add_option("--samples", options.samples, "Length (default 262144, of 1 ms)")
      ->check(within(2, 1e12))
      ->excludes(inject);
  command.add_option("--seed", options.noise.seed, "Seed of the noise")->excludes(inject);
  const auto set_noise = [&](const std::string& name) {
    options.noise.model = name == "power" ? NoiseModel::power : NoiseModel::gaussian;
  };
  command
      .add_option_function<std::string>("--noise", set_noise, "power is exponential, with mean 1")
      ->transform(one_of({"gaussian", "power"}))
      ->excludes(inject);
  command.add_option("--red-knee", options.noise.red_knee, "Hz below which red noise dominates")
      ->check(within(0, 1e15))
      ->excludes(inject);
  command.add_option("--offset", options.offset, "Add a constant")->check(within(-1e30, 1e30));
  command.add_option("--dm", options.dm, "DM of a filterbank's pulsar, or of a series' header")
      ->check(within(0, 1e6));
  FilterbankOptions& band = options.filterbank;
  command.add_option("--channels", band.channels, "Channels of a .fil (default 128)")
      ->check(within(2, 65536))
      ->excludes(inject);
  command.add_option("--fch1", band.fch1, "Its first channel's centre in MHz (default 1500)")
      ->check(within(1, 1e6))
      ->excludes(inject);
  command.add_option("--foff", band.foff, "MHz to the next channel (default: 300 MHz down in all)")
      ->check(within(-1e6, 1e6))
      ->excludes(inject);
  command.add_option("--bits", band.bits, "Its depth (default 8)")
      ->check(one_of({"1", "2", "4", "8", "16", "32"}))
      ->excludes(inject);
  command.add_option("--rfi", band.interference, "Its interference; may be given again")
      ->transform(one_of({"channels", "bursts", "mains"}))
      ->allow_extra_args(false)
      ->excludes(inject);
  auto* period =
      command.add_option("--period", options.pulsar.period, "Pulsar's period in seconds")
          ->check(within(1e-15, 1e15))
          ->each([&](const std::string&) { options.has_pulsar = true; });
  inject->needs(period);
  const auto pulsar_flag = [&](const char* name, double& value, const char* help,
                               Bounds<double> allowed) {
    command.add_option(name, value, help)
        ->check(within(allowed.min, allowed.max))
        ->capture_default_str()
        ->needs(period);
  };
  options.pulsar.snr = 20;
  pulsar_flag("--snr", options.pulsar.snr, "Its S/N under a matched filter", {0, 1e15});
  pulsar_flag("--ducy", options.pulsar.duty_cycle, "Its width at half maximum, in turns",
              {1e-9, 0.5});
  pulsar_flag("--accel", options.pulsar.motion.accel, "Its acceleration in m/s^2", {-1e6, 1e6});
  pulsar_flag("--phase", options.pulsar.phase, "Its first pulse, in turns", {0, 1});
}

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  CLI::App program("pleat finds periodic signals by folding at millions of trial periods.",
                   "pleat");
  program.set_version_flag("--version", fmt::format("pleat {}", program_version()));
  program.require_subcommand(1);
  Options options;
  options.backend.threads = default_threads();
  int (*chosen)(const Options&) = nullptr;
  const auto add = [&](const char* name, const char* help,
                       int (*run)(const Options&)) -> CLI::App& {
    CLI::App& command =
        *program.add_subcommand(name, help)->callback([&chosen, run] { chosen = run; });
    const auto quieten = [] { log::set_threshold(log::Level::warning); };
    command.add_flag_callback("-q,--quiet", quieten, "Log only warnings and errors");
    if (run != simulate && run != report)
      command.add_flag("--json", options.json, "Print JSON, not text");
    return command;
  };
  const auto add_output_flags = [&](CLI::App& command, const char* help) {
    command.add_option("-o,--output", options.output, help)->type_name("DIR");
    command.add_flag("--overwrite", options.overwrite, "Replace earlier results");
    command.add_flag("--periodogram", options.periodogram, "Keep every S/N in results.h5");
    command.add_flag("--profile", options.profile, "Time each stage, and write profile.json");
  };

  CLI::App& searching = add("search", "Search one observation, or a list of them", search);
  searching.add_option("FILE", options.files, "Its series, or the parts of its filterbank");
  add_output_flags(searching, "Folder for the results (default: a new one named after FILE)");
  add_survey_flags(searching, options);
  add_search_flags(searching, options);
  allow_several_devices(searching);

  CLI::App& stacking = add("stack", "Add up the evidence of several epochs", stack);
  stacking.add_option("FILE", options.files, "One observation in each");
  stacking.add_option("--observations", options.observations, "A file that lists one to a line")
      ->type_name("LIST")
      ->excludes("FILE");
  add_output_flags(stacking, "Folder for the results (default: a new one named after FILE)");
  stacking.remove_option(stacking.get_option("--periodogram"));
  add_key_option(stacking, options, "--pdot", "stack.pdot", "MIN:MAX[:STEP]",
                 "Period derivatives to search, in s/s");
  add_range_flags(stacking, options);
  add_resume_flag(stacking, options);
  allow_several_devices(stacking);

  CLI::App& merging = add("merge", "Join shards into the results of a whole run", merge);
  merging.add_option("DIR", options.files, "The folder of each shard")->required();
  add_folder_flags(merging, options);
  add_threads_flag(merging, options);
  add_set_flag(merging, options, "A sift, refine or report key, such as refine.candidates=0");

  CLI::App& listing = add("shortlist", "Join the results of many beams into one list", shortlist);
  listing.add_option("DIR", options.files, "Results, or folders of them")->required();
  add_folder_flags(listing, options);
  listing.add_option("--marks", options.marks, "Reviewers' marks.csv files")->type_name("FILE");
  listing
      .add_option("--beam-width", options.beam_width,
                  "At half power, if the telescope is no known dish")
      ->type_name("ARCMIN")
      ->check(within(1e-6, 1e4));

  CLI::App& mapping =
      add("completeness", "Measure what a search would find in these data", completeness);
  mapping.add_option("FILE", options.files, "The files of one observation")->required();
  add_folder_flags(mapping, options);
  mapping.add_option("--sefd", options.sefd, "System equivalent flux density, to give flux limits")
      ->type_name("JY")
      ->check(within(1e-6, 1e12));
  mapping.add_option("--rounds", options.rounds, "Searches, at most; more give smaller errors")
      ->check(within(1, 1e4));
  add_search_flags(mapping, options);

  CLI::App& validating = add("validate", "Compare a back end with the reference", validate);
  validating.add_option("FILE", options.files, "A series, or the parts of a filterbank")
      ->required();
  add_output_flags(validating, "Once the back end has passed, also search into this folder");
  for (const char* flag : {"--overwrite", "--periodogram", "--profile"}) {
    validating.get_option(flag)->needs("--output");
  }
  add_search_flags(validating, options);

  CLI::App& planning = add("plan", "Show trials, memory and time without searching", plan);
  planning.add_option("FILE", options.files, "The files of one observation")->required();
  planning.add_flag("--periodogram", options.periodogram, "Count the memory for every S/N");
  add_search_flags(planning, options);

  CLI::App& describing = add("info", "Show a file's header", info);
  describing.add_option("FILE", options.files, "A file, or the parts of one observation")
      ->required();
  add_input_flags(describing, options);

  CLI::App& dedispersing = add("dedisperse", "Write a filterbank's dedispersed series", dedisperse);
  dedispersing.add_option("FILE", options.files, "The parts of a filterbank")->required();
  dedispersing
      .add_option("-o,--output", options.output, "Folder, or for one DM a .dat, .inf or .tim")
      ->required();
  dedispersing.add_flag("--overwrite", options.overwrite, "Replace files that exist");
  dedispersing.add_option("--output-format", options.series_format, "Of the files in the folder")
      ->transform(one_of({"dat", "tim"}))
      ->capture_default_str();
  add_key_option(dedispersing, options, "--dm", "dm", "MIN:MAX[:STEP]", "DMs, in pc/cm^3");
  dedispersing.add_option("--period", options.period, "Periods that derived DM steps must suit")
      ->type_name("MIN:MAX");
  add_cleaning_flags(dedispersing, options);
  add_settings_flags(dedispersing, options);
  add_input_flags(dedispersing, options);

  CLI::App& folding = add("fold", "Fold at one period or with an ephemeris, and refine it", fold);
  folding.add_option("FILE", options.files, "A series, or the parts of a filterbank")->required();
  folding
      .add_option("--period", options.fold_period,
                  "At the middle of the data, in seconds or as in 3.3d")
      ->transform([](const std::string& text) {
        return parse_time(text) ? fmt::format("{}", parse_time(text).value_or(0)) : text;
      })
      ->check(within(1e-15, 1e15));
  add_key_option(folding, options, "--dm", "dm", "X", "DM to fold a filterbank at, in pc/cm^3");
  add_key_option(folding, options, "--accel", "accel", "X", "Acceleration, in m/s^2");
  add_key_option(folding, options, "--jerk", "jerk", "X", "Jerk, in m/s^3");
  add_timing_model_flags(folding, options, "Fold with this ephemeris");
  folding.add_flag("--fixed", options.is_fixed, "Fit no period, DM or motion");
  folding.add_option("-o,--output", options.output, "Folder for the results")->type_name("DIR");
  folding.add_flag("--overwrite", options.overwrite, "Replace earlier results");
  add_cleaning_flags(folding, options);
  add_settings_flags(folding, options);
  add_input_flags(folding, options);

  CLI::App& reporting = add("report", "Make report.html again from results.h5", report);
  reporting.add_option("RESULTS", options.files, "A results.h5, or its folder")->expected(1);
  reporting
      .add_option_function<std::string>(
          "--png", [&](const std::string& folder) { options.pictures = folder; },
          "Draw a picture of each candidate, into DIR or else png/ beside the results")
      ->type_name("[DIR]")
      ->expected(0, 1);
  reporting.add_option("-o,--output", options.output,
                       "File to write (default: report.html beside it)");
  reporting.get_option("--png")->excludes("--output");
  reporting.add_flag("--overwrite", options.overwrite, "Replace that file");
  add_set_flag(reporting, options, "Such as report.candidates=5000");

  add("devices", "List OpenCL devices, or say why there are none", devices);
  add_simulate_flags(add("simulate", "Write noise with a pulsar in it", simulate), options);

  CLI::App& timing = add("bench", "Check a standard workload, then time it", bench);
  timing.add_option("--workload", options.workload, "What to time")
      ->required()
      ->transform(one_of({"survey", "coarse", "short", "fast", "direct", "dedisperse", "bursts"}));
  add_key_option(timing, options, "--method", "method", "NAME", "Search method")
      ->transform(one_of({"auto", "fourier", "ffa"}));
  add_timing_flags(timing, options);
  add_settings_flags(timing, options);

  CLI::App& tuning = add("tune", "Find the fastest kernel settings for a device", tune);
  tuning
      .add_option(
          "-c,--config", options.configs,
          "Tuning space: a file, fourier (default), ffa, nvidia, direct, dedisperse or bursts")
      ->expected(1)
      ->type_name("FILE");
  tuning.add_option("--budget", options.budget, "Seconds after which no variant is started")
      ->check(within(0, 1e9))
      ->capture_default_str();
  tuning.add_flag("--restart", options.restart, "Forget the variants that earlier runs timed");
  tuning.add_option("-o,--output", options.output, "Write the config here, not where search looks");
  tuning.add_flag("--overwrite", options.overwrite, "Replace that file")->needs("--output");
  add_timing_flags(tuning, options);
  add_backend_flags(tuning, options);

  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return program.exit(error) == 0 ? kSuccess : kBadInput;
  }
  return chosen(options);
}

}  // namespace pleat::app
