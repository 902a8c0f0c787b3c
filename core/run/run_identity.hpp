#pragma once

#include "formats/lists/observation_list.hpp"
#include "run/file_marks.hpp"
#include "run/shards.hpp"

// What a run searched and how, so that only work which belongs together is ever joined.
namespace pleat {

/// Saved work cannot be continued, as the settings or inputs are no longer those that it was for.
class ChangedError : public InputError {
 public:
  using InputError::InputError;
};

/// How a run searches, whatever it searches.
struct RunSetup {
  std::string version;
  std::string settings;  // a config file's text
  InputOptions input;
  bool periodograms = false;
  std::optional<Shard> shard;
  std::vector<InputMark> side_files;  // the mask, zap lists, catalogue and ephemeris
  std::string backend;
  std::string device;
  std::string directory;  // that relative paths start from

  [[nodiscard]] Settings parsed_settings() const;
};

/// Of the filter that removes lines. Trials that went through different ones are not mixed.
constexpr Count kFilterVersion = 1;

struct RunIdentity {
  RunSetup setup;
  std::vector<InputMark> inputs;          // as in Observation::files
  std::string spectra;                    // the encoded header of channelised data
  std::vector<Bounds<double>> lines;      // Hz; they depend on the shapes of all the inputs
  std::vector<ListedObservation> listed;  // for a list, which has no inputs of its own
  std::vector<double> costs;              // of those, in a shard; 0 where unknown
  /// Whether a list was told to replace what it finds. Earlier releases always did on resuming.
  bool replaces = true;
  std::vector<Count> epochs;  // of a stack: how many of the inputs each has
  Count filter_version = 0;
};

/// Fills in the rest from the settings, the program and the working directory.
RunSetup complete_setup(RunSetup setup, const Settings& settings);

/// Of one observation, or of a stack's epochs.
RunIdentity identify(RunSetup setup, std::span<const Observation* const> observations, int threads);

/// Says which input may have changed without harm, by its place.
using MayDiffer = std::function<bool(Count)>;

/// The first thing, but for the shard, that keeps the two runs' work from being joined.
std::optional<std::string> conflict(const RunIdentity& first, const RunIdentity& second,
                                    const MayDiffer& may_differ);

/// What differs between runs with no conflict, and may change results by rounding.
std::optional<std::string> harmless_difference(const RunSetup& first, const RunSetup& second);

/// The names and values of the keys in which `second` differs from `first`, on any machine.
std::vector<std::string> differing_keys(const Settings& first, const Settings& second);

/// Throws a ChangedError unless `now` can go on from `earlier`. Warns of lesser changes. Returns
/// the name of an input that an earlier release read otherwise than this one does, if there is one.
std::optional<std::string> require_same_run(const std::string& folder, RunIdentity earlier,
                                            const RunIdentity& now, const MayDiffer& may_differ);

}  // namespace pleat
