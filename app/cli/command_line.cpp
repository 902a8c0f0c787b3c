#include <CLI/CLI.hpp>

#include "base/embedded.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "base/time_units.hpp"
#include "flags.hpp"
#include "setup.hpp"

namespace pleat::app {
namespace {

constexpr const char* kNewFolder = "Folder for the results (default: a new one named after FILE)";

void add_list_flags(const Flags& flags) {
  const Flags own = flags.under(Heading::long_runs);
  own.value("--observations", flags.options.observations, "LIST",
            "In place of FILE, a file that has an observation on each line")
      ->excludes("FILE");
  own.toggle("--resume", flags.options.resume, "Go on from the work saved in the folder, if any")
      ->excludes("--overwrite");
}

void add_profile_flag(const Flags& flags) {
  flags.under(Heading::outputs)
      .toggle("--profile", flags.options.profile, "Time each stage, and write profile.json");
}

void add_follow_up_flags(const Flags& flags) {
  flags.key("--archives", "refine.archives", nullptr,
            "Write each unflagged candidate's fold as PSRFITS");
  flags.key("--sefd", "refine.sefd", "JY",
            "System equivalent flux density, to give flux densities");
}

void add_workload_flags(const Flags& flags) {
  flags.value("--samples", flags.options.samples, "N", "Series length, in place of the workload's")
      ->check(within(16, 1e12));
  flags.value("--repeats", flags.options.repeats, "N", "Timed runs")->check(within(1, 1000));
}

void declare_search(const Flags& flags) {
  Options& options = flags.options;
  flags.files("FILE", "Its series, or the parts of its filterbank");
  add_folder_flags(flags, kNewFolder);
  add_search_flags(flags, true);
  const Flags outputs = flags.under(Heading::outputs);
  add_follow_up_flags(outputs);
  outputs.toggle("--periodogram", options.periodogram, "Keep every S/N in results.h5");
  add_profile_flag(flags);
  add_list_flags(flags);
  flags.under(Heading::long_runs)
      .value("--shard", options.shard, "I/N", "Do part I of N, from 0, for `merge` to join")
      ->needs("--output")
      ->check([](const std::string& text) { return text.empty() ? "expected I/N" : ""; });
}

void declare_plan(const Flags& flags) {
  flags.files("FILE", "The files of one observation")->required();
  add_search_flags(flags);
  add_follow_up_flags(flags.under(Heading::outputs));
  flags.under(Heading::outputs)
      .toggle("--periodogram", flags.options.periodogram, "Count the memory for every S/N");
}

void declare_info(const Flags& flags) {
  flags.files("FILE", "A file, or the parts of one observation")->required();
  add_header_flags(flags);
}

void declare_fold(const Flags& flags) {
  Options& options = flags.options;
  flags.files("FILE", "A series, or the parts of a filterbank")->required();
  add_folder_flags(flags, kNewFolder);
  flags
      .value("--period", options.fold.period, "PERIOD",
             "At the middle of the data, in seconds or as in 3.3d")
      ->transform([](const std::string& text) {
        return parse_time(text) ? fmt::format("{}", parse_time(text).value_or(0)) : text;
      })
      ->check(within(1e-15, 1e15));
  add_timing_model_flags(flags, "Fold with this ephemeris");
  flags.key("--dm", "dm", "DM", "To fold a filterbank at, in pc/cm^3");
  flags.key("--accel", "accel", "ACCEL", "In m/s^2");
  flags.key("--jerk", "jerk", "JERK", "In m/s^3");
  flags.toggle("--fixed", options.fold.is_fixed, "Fit no period, DM or motion");
  const Flags outputs = flags.under(Heading::outputs);
  outputs.value("--toas", options.fold.toas, "N", "Write so many arrival times to toas.tim")
      ->check(within(1, kMostToas));
  outputs
      .value("--template", options.fold.template_file, "FILE",
             "To time with, such as an earlier epoch's template.txt")
      ->needs("--toas");
  add_follow_up_flags(outputs);
  add_cleaning_flags(flags);
  add_settings_flags(flags);
  add_input_flags(flags);
}

void declare_report(const Flags& flags) {
  Options& options = flags.options;
  flags.files("RESULTS", "A results.h5, or its folder")->expected(1);
  flags.value("-o,--output", options.output, "FILE", "To write (default: report.html beside it)");
  for (const std::string format : {"png", "pdf", "svg"}) {
    const std::string help =
        fmt::format("Draw each candidate, into DIR or else {}/ beside the results", format);
    const auto set = [&options, format](const std::string& folder) {
      options.pictures[format] = folder;
    };
    flags.under(Heading::outputs)
        .parsed(("--" + format).c_str(), set, "[DIR]", help.c_str())
        ->expected(0, 1)
        ->excludes("--output");
  }
  flags.toggle("--overwrite", options.overwrite, "Replace that file, or those pictures");
  add_set_flag(flags, "Such as report.candidates=5000");
}

void declare_dedisperse(const Flags& flags) {
  Options& options = flags.options;
  flags.files("FILE", "The parts of a filterbank")->required();
  flags
      .value("-o,--output", options.output, "DIR|FILE",
             "Folder, or for one DM a .dat, .inf or .tim")
      ->required();
  flags.toggle("--overwrite", options.overwrite, "Replace files that exist");
  flags.key("--dm", "dm", "MIN:MAX[:STEP]", "DMs, in pc/cm^3");
  flags.value("--period", options.period, "MIN:MAX", "Periods that derived DM steps must suit");
  one_of(flags.under(Heading::outputs)
             .value("--output-format", options.series_format, "",
                    "Of the files in the folder (default: dat)"),
         {"dat", "tim"});
  add_cleaning_flags(flags);
  add_settings_flags(flags);
  add_spectra_flags(flags);
  add_invert_flag(flags);
}

void declare_shortlist(const Flags& flags) {
  Options& options = flags.options;
  flags.files("DIR", "Results, or folders of them")->required();
  add_folder_flags(flags, "Folder for the results")->required();
  flags.value("--marks", options.marks, "FILE...", "Reviewers' marks.csv files");
  flags
      .value("--beam-width", options.beam_width, "ARCMIN",
             "At half power, if the telescope is no known dish")
      ->check(within(1e-6, 1e4));
  flags.under(Heading::outputs)
      .toggle("--candyjar", options.candyjar, "Also write a table and pictures for CandyJar");
}

void declare_stack(const Flags& flags) {
  flags.files("FILE", "One observation in each");
  add_folder_flags(flags, kNewFolder);
  add_range_flags(flags, {"auto", "fourier", "ffa", "points"}, true);
  flags.key("--pdot", "stack.pdot", "MIN:MAX[:STEP]", "Period derivatives to search, in s/s");
  add_profile_flag(flags);
  add_list_flags(flags);
}

void declare_merge(const Flags& flags) {
  flags.files("DIR", "The folder of each shard")->required();
  add_folder_flags(flags, "Folder for the results")->required();
  add_set_flag(flags, "A sift, refine or report key, such as refine.candidates=0");
  add_threads_flag(flags);
}

void declare_completeness(const Flags& flags) {
  Options& options = flags.options;
  flags.files("FILE", "The files of one observation")->required();
  add_folder_flags(flags, "Folder for the results")->required();
  add_search_flags(flags);
  flags.value("--rounds", options.rounds, "N", "Searches, at most; more give smaller errors")
      ->check(within(1, 1e4));
  flags.under(Heading::outputs)
      .value("--sefd", options.sefd, "JY", "System equivalent flux density, to give flux limits")
      ->check(within(1e-6, 1e12));
}

/// Those that describe data which are made, and so do not go with --inject.
std::vector<CLI::Option*> add_made_data_flags(const Flags& flags) {
  Options& options = flags.options;
  FilterbankOptions& spectra = options.filterbank;
  const Flags noise = flags.under(Heading::noise);
  const Flags band = flags.under(Heading::band);
  const auto set_noise = [&options](const std::string& name) {
    options.noise.model = name == "power" ? NoiseModel::power : NoiseModel::gaussian;
  };
  return {
      flags.value("--samples", options.samples, "N", "Length (default: 262144, of 1 ms)")
          ->check(within(2, 1e12)),
      noise.value("--seed", options.noise.seed, "N", "Of the random numbers"),
      noise.choice("--noise", set_noise, {"gaussian", "power"},
                   "power is exponential, with mean 1"),
      noise.value("--red-knee", options.noise.red_knee, "HZ", "Below which red noise dominates")
          ->check(within(0, 1e15)),
      band.value("--channels", spectra.channels, "N", "Channels of a .fil (default: 128)")
          ->check(within(2, 65536)),
      band.value("--fch1", spectra.fch1, "MHZ", "Its first channel's centre (default: 1500)")
          ->check(within(1, 1e6)),
      band.value("--foff", spectra.foff, "MHZ",
                 "To the next channel (default: 300 MHz down in all)")
          ->check(within(-1e6, 1e6)),
      one_of(band.value("--bits", spectra.bits, "", "Its depth (default: 8)"),
             {"1", "2", "4", "8", "16", "32"}),
      one_of(band.value("--rfi", spectra.interference, "", "Its interference; may be given again"),
             {"channels", "bursts", "mains"})
          ->allow_extra_args(false)};
}

void declare_simulate(const Flags& flags) {
  Options& options = flags.options;
  flags.value("-o,--output", options.output, "FILE", "To write: .inf, .dat, .tim or .fil")
      ->required();
  flags.toggle("--overwrite", options.overwrite, "Replace the file if it exists");
  auto* inject =
      flags.value("--inject", options.files, "FILE", "Add the pulsar to this file")->expected(1);
  for (CLI::Option* option : add_made_data_flags(flags)) option->excludes(inject);
  flags.under(Heading::noise)
      .value("--offset", options.offset, "X", "Add a constant")
      ->check(within(-1e30, 1e30));
  add_input_flags(flags);
  flags.command.get_option("--tsamp")->group(name_of(Heading::common));

  const Flags pulsar = flags.under(Heading::pulsar);
  auto* period =
      pulsar.value("--period", options.pulsar.period, "SECONDS", "Without it there is none")
          ->check(within(1e-15, 1e15))
          ->each([&options](const std::string&) { options.has_pulsar = true; });
  inject->needs(period);
  pulsar.value("--dm", options.dm, "DM", "Of a filterbank's pulsar, or of a series' header")
      ->check(within(0, 1e6));
  const auto add_number = [&](const char* flag, double& value, const char* value_name,
                              const char* help, Bounds<double> allowed) {
    pulsar.value(flag, value, value_name, fmt::format("{} (default: {:g})", help, value).c_str())
        ->check(within(allowed.min, allowed.max))
        ->needs(period);
  };
  options.pulsar.snr = 20;
  add_number("--snr", options.pulsar.snr, "SNR", "Under a matched filter", {0, 1e15});
  add_number("--ducy", options.pulsar.duty_cycle, "TURNS", "Its width at half maximum",
             {1e-9, 0.5});
  add_number("--accel", options.pulsar.motion.accel, "ACCEL", "In m/s^2", {-1e6, 1e6});
  add_number("--phase", options.pulsar.phase, "TURNS", "Of its first pulse", {0, 1});
}

void declare_validate(const Flags& flags) {
  flags.files("FILE", "A series, or the parts of a filterbank")->required();
  add_search_flags(flags);
}

void declare_bench(const Flags& flags) {
  one_of(flags.value("--workload", flags.options.workload, "", "What to time"),
         {"survey", "coarse", "short", "fast", "direct", "dedisperse", "bursts"})
      ->required();
  add_method_flag(flags, {"auto", "fourier", "ffa"});
  add_workload_flags(flags);
  add_settings_flags(flags);
}

void declare_tune(const Flags& flags) {
  Options& options = flags.options;
  flags
      .value("-c,--config", options.configs, "SPACE",
             "A file, or fourier (the default), ffa, nvidia, direct, dedisperse or bursts")
      ->expected(1);
  const std::string budget =
      fmt::format("After which no variant is started (default: {:g})", options.budget);
  flags.value("--budget", options.budget, "SECONDS", budget.c_str())->check(within(0, 1e9));
  flags.toggle("--restart", options.restart, "Forget the variants that earlier runs timed");
  add_workload_flags(flags);
  const Flags outputs = flags.under(Heading::outputs);
  outputs.value("-o,--output", options.output, "FILE",
                "Write the config here, not where search looks");
  outputs.toggle("--overwrite", options.overwrite, "Replace that file")->needs("--output");
  add_set_flag(flags, "Set one config key; may be given again");
  add_device_flags(flags);
}

struct Subcommand {
  const char* group;
  const char* name;
  const char* help;
  int (*run)(const Options&);
  void (*declare)(const Flags&);
};

constexpr const char* kSearching = "Searching";
constexpr const char* kFollowing = "Following up";
constexpr const char* kSurveys = "Surveys";
constexpr const char* kTesting = "Testing a search";
constexpr const char* kHardware = "Hardware";

constexpr Subcommand kSubcommands[] = {
    {kSearching, "search", "Search one observation, or a list of them", search, declare_search},
    {kSearching, "plan", "Show trials, memory and time without searching", plan, declare_plan},
    {kSearching, "info", "Show a file's header", info, declare_info},
    {kFollowing, "fold", "Fold at one period or with an ephemeris, and refine it", fold,
     declare_fold},
    {kFollowing, "report", "Draw pictures, or make report.html again", report, declare_report},
    {kFollowing, "dedisperse", "Write a filterbank's dedispersed series", dedisperse,
     declare_dedisperse},
    {kSurveys, "shortlist", "Join the results of many beams into one list", shortlist,
     declare_shortlist},
    {kSurveys, "stack", "Add up the evidence of several epochs", stack, declare_stack},
    {kSurveys, "merge", "Join shards into the results of a whole run", merge, declare_merge},
    {kTesting, "simulate", "Write noise with a pulsar in it", simulate, declare_simulate},
    {kTesting, "completeness", "Measure what a search would find in these data", completeness,
     declare_completeness},
    {kTesting, "validate", "Compare a back end with the reference", validate, declare_validate},
    {kHardware, "devices", "List OpenCL devices, or say why there are none", devices,
     [](const Flags&) {}},
    {kHardware, "bench", "Check a standard workload, then time it", bench, declare_bench},
    {kHardware, "tune", "Find the fastest kernel settings for a device", tune, declare_tune}};

}  // namespace

int run_command_line(int argc, const char* const* argv) {
  CLI::App program("pleat finds periodic signals by folding at millions of trial periods.",
                   "pleat");
  const char* const messages = name_of(Heading::messages);
  program.formatter(make_help_formatter());
  program.get_help_ptr()->group(messages);
  program.set_version_flag("--version", fmt::format("pleat {}", program_version()))
      ->group(messages);
  program.require_subcommand(1);
  Options options;
  options.backend.threads = default_threads();
  const Subcommand* chosen = nullptr;
  for (const Subcommand& own : kSubcommands) {
    CLI::App& command =
        *program.add_subcommand(own.name, own.help)->group(own.group)->callback([&chosen, &own] {
          chosen = &own;
        });
    command.get_help_ptr()->group(messages);
    const Flags flags(command, options);
    own.declare(flags);
    const auto quieten = [] { log::set_threshold(log::Level::warning); };
    command.add_flag_callback("-q,--quiet", quieten, "Log only warnings and errors")
        ->group(messages);
    if (own.run != simulate && own.run != report)
      flags.under(Heading::messages).toggle("--json", options.json, "Print JSON, not text");
  }

  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    const auto reason = error.get_exit_code() == 0 ? std::nullopt : explain_unknown_flag(program);
    if (reason) throw InputError("{}", *reason);
    return program.exit(error) == 0 ? kSuccess : kBadInput;
  }
  options.command = chosen->name;
  refuse_keys_of_other_commands(options);
  return chosen->run(options);
}

}  // namespace pleat::app
