#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/series_file.hpp"
#include "model/findings.hpp"
#include "pipeline/backend_choice.hpp"
#include "simulate/signals.hpp"

namespace pleat::app {

enum ExitStatus { kSuccess = 0, kFailure = 1, kBadInput = 2, kSomeSkipped = 3 };

/// Everything that can be said on the command line. Each subcommand takes a part of it.
struct Options {
  std::vector<std::string> files;
  InputOptions input;
  std::string output;
  bool overwrite = false;
  bool json = false;

  BackendRequest backend;
  std::vector<std::string> configs;
  std::vector<std::string> overrides;
  std::string period;
  std::string bins;
  std::string snr_min;
  std::string method;
  bool force = false;
  bool periodogram = false;
  bool profile = false;

  std::string workload;
  std::optional<Count> samples;
  std::optional<Count> repeats;
  double budget = 300;  // seconds
  bool restart = false;

  NoiseSpec noise;
  PulsarSpec pulsar;
  bool has_pulsar = false;
  double offset = 0;
  std::optional<double> dm;
};

int search(const Options& options);
int validate(const Options& options);
int plan(const Options& options);
int info(const Options& options);
int devices(const Options& options);
int simulate(const Options& options);
int bench(const Options& options);
int tune(const Options& options);

struct SearchOutcome {
  std::string folder;
  Findings findings;
  std::vector<StageTime> stages;
};

/// Searches the files and writes the results, but prints no table.
SearchOutcome search_and_store(const Options& options, const Settings& settings, Backend& backend);

/// Parses the command line and runs the subcommand.
int run_command_line(int argc, const char* const* argv);

}  // namespace pleat::app
