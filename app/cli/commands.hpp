#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "api/session.hpp"
#include "verify/simulate/signals.hpp"

namespace pleat::app {

enum ExitStatus { kSuccess = 0, kFailure = 1, kBadInput = 2, kSomeSkipped = 3 };

struct KeyFlag {
  std::string flag;
  std::string key;
  std::string value;
};

/// What `simulate` is told of a filterbank.
struct FilterbankOptions {
  std::optional<Count> channels;
  std::optional<double> fch1;  // MHz
  std::optional<double> foff;  // MHz
  std::optional<Count> bits;
  std::vector<std::string> interference;
};

/// Everything that can be said on the command line. Each subcommand takes a part of it.
struct Options {
  std::string command;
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

  /// Flags that stand for one config key each, in the order given.
  std::vector<KeyFlag> key_flags;
  std::vector<std::string> zap;
  bool periodogram = false;
  bool profile = false;
  std::string observations;
  std::string shard;
  bool resume = false;
  std::string series_format;  // of the files that `dedisperse` writes to a folder

  std::string workload;
  std::optional<Count> samples;
  std::optional<Count> repeats;
  double budget = 300;  // seconds
  bool restart = false;

  FoldWishes fold;
  std::vector<std::string> marks;    // files
  std::optional<double> beam_width;  // arcminutes
  bool candyjar = false;
  std::map<std::string, std::string> pictures;  // by format: a folder, which may be left unsaid
  std::optional<Count> rounds;
  std::optional<double> sefd;  // Jy

  NoiseSpec noise;
  PulsarSpec pulsar;
  bool has_pulsar = false;
  double offset = 0;
  std::optional<double> dm;
  FilterbankOptions filterbank;

  [[nodiscard]] InputFiles inputs() const { return {files, input}; }
};

int search(const Options& options);
int validate(const Options& options);
int plan(const Options& options);
int info(const Options& options);
int devices(const Options& options);
int simulate(const Options& options);
int bench(const Options& options);
int tune(const Options& options);
int dedisperse(const Options& options);
int fold(const Options& options);
int report(const Options& options);
int merge(const Options& options);
int stack(const Options& options);
int shortlist(const Options& options);
int completeness(const Options& options);

struct SearchOutcome {
  std::string folder;
  StoredResults results;
  std::vector<StageTime> stages;
};

/// Parses the command line and runs the subcommand.
int run_command_line(int argc, const char* const* argv);

}  // namespace pleat::app
