#include "run/run_identity.hpp"

#include "base/embedded.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "config/config.hpp"
#include "config/config_keys.hpp"
#include "config/migration.hpp"
#include "formats/in_memory.hpp"
#include "run/records/records.hpp"

namespace pleat {
namespace {

/// Of all a run's inputs. Reading more for their checksums would slow a search down.
constexpr Count kMostBytesCheckedWhole = 256 * kMebibyte;

using Difference = std::optional<std::string>;

/// These say how work is laid out, or whether to attempt it, and not what it is.
bool suits_the_machine(const std::string& key) {
  return key.starts_with("opencl.") || key.starts_with("cpu.") || key == "memory.limit_mb" ||
         key == "direct.max_additions";
}

Difference differing_key(const Settings& first, const Settings& second, bool of_machine) {
  for (const ConfigKey& key : config_keys()) {
    if (suits_the_machine(key.name) != of_machine || key.get(first) == key.get(second)) continue;
    return fmt::format("{} is {}, not {}", key.name, key.get(second), key.get(first));
  }
  return std::nullopt;
}

bool have_same_ranges(const Settings& first, const Settings& second) {
  return config_text({.ranges = first.ranges}) == config_text({.ranges = second.ranges});
}

Difference differing_setup(const RunSetup& first, const RunSetup& second) {
  const Settings one = first.parsed_settings();
  const Settings other = second.parsed_settings();
  if (Difference key = differing_key(one, other, false)) return key;
  const InputOptions& a = first.input;
  const InputOptions& b = second.input;
  for (const auto& [name, same] :
       {std::pair("ranges (--period or --bins)", have_same_ranges(one, other)),
        {"--periodogram", first.periodograms == second.periodograms},
        {"--format", a.raw == b.raw},
        {"--dtype", a.type == b.type},
        {"--tsamp", a.tsamp == b.tsamp},
        {"--time-unit", a.time_unit == b.time_unit},
        {"--column", a.column == b.column},
        {"--dataset", a.dataset == b.dataset},
        {"--energy", a.energy == b.energy},
        {"--weights", a.weights == b.weights},
        {"--time", a.time == b.time},
        {"--position", a.position == b.position},
        {"--invert", a.invert == b.invert}}) {
    if (!same) return fmt::format("the setting {} is different", name);
  }
  return std::nullopt;
}

Difference differing_inputs(const std::vector<InputMark>& first,
                            const std::vector<InputMark>& second, const MayDiffer& may_differ) {
  const Count shared = std::min(std::ssize(first), std::ssize(second));
  for (Count i = 0; i < shared; ++i) {
    const std::string& name = second[i].name;
    if (name != first[i].name)
      return fmt::format("file {} is {}, not {}", i + 1, name, first[i].name);
    if (first[i] == second[i] || (may_differ && may_differ(i))) continue;
    return second[i].failure.empty() ? name + " has changed" : second[i].failure;
  }
  if (std::ssize(first) > shared) return first[shared].name + " is left out";
  if (std::ssize(second) > shared) return second[shared].name + " is added";
  return std::nullopt;
}

Difference differing_lists(const std::vector<ListedObservation>& first,
                           const std::vector<ListedObservation>& second,
                           const MayDiffer& may_differ) {
  if (first.empty() != second.empty()) return "only one of them has --observations";
  if (first.size() != second.size()) {
    return fmt::format("the list has {} observations, not {}", second.size(), first.size());
  }
  for (Count i = 0; i < std::ssize(first); ++i) {
    if (first[i] == second[i] || (may_differ && may_differ(i))) continue;
    return fmt::format("observation {} of the list, {}, has changed", i + 1, second[i].name);
  }
  return std::nullopt;
}

std::string shard_words(const std::optional<Shard>& shard) {
  return shard ? fmt::format("shard {}/{}", shard->index, shard->count) : "a whole run";
}

/// Only its date can show that a file which was too large to check whole has been edited.
void refuse_touched_files(const std::string& folder, const RunIdentity& earlier,
                          const RunIdentity& now, const MayDiffer& may_differ) {
  bool has_warned = false;
  for (Count i = 0; i < std::ssize(now.inputs); ++i) {
    const InputMark& input = now.inputs[i];
    if (input.files.empty() || input.files != earlier.inputs[i].files) continue;
    const FileMark& before = earlier.inputs[i].files.back();
    if (!input.files.back().is_touched_since(before)) continue;
    if (now.spectra.empty() && may_differ && may_differ(i)) continue;
    if (before.whole != FileMark::kUnrecorded) {
      throw ChangedError(
          "{}: cannot be resumed: {} has a new date, so it may have changed. If it is only a copy, "
          "give its data their old date, as `touch -d @{}` does. If not, start again with "
          "--overwrite",
          folder, input.name, before.modified);
    }
    if (std::exchange(has_warned, true)) continue;
    log::warning(
        "{} has a new date. The release that began this search checked only parts of it; those are "
        "as before, so it is taken to be a copy",
        input.name);
  }
}

/// Gives `earlier` the headers that this release makes of the same files. Returns the name of one
/// that changed.
Difference reread_headers(RunIdentity& earlier, const RunIdentity& now) {
  Difference found;
  if (earlier.setup.version == now.setup.version || earlier.inputs.size() != now.inputs.size())
    return found;
  const auto take = [&](std::string& header, const std::string& own, const std::string& name) {
    if (same_header(header, own)) return;
    header = own;
    found = name;
  };
  for (std::size_t i = 0; i < now.inputs.size(); ++i) {
    const InputMark& input = now.inputs[i];
    if (input.files == earlier.inputs[i].files)
      take(earlier.inputs[i].header, input.header, input.name);
  }
  if (!now.inputs.empty()) take(earlier.spectra, now.spectra, now.inputs.front().name);
  return found;
}

/// `paths` are those of each input's marks. A shard of a filterbank reads all of it in any case,
/// and the others may have a copy of another date.
void check_whole_if_cheap(RunIdentity& identity, std::span<const std::vector<std::string>> paths,
                          int threads) {
  Count bytes = 0;
  for (const InputMark& input : identity.inputs) {
    for (const FileMark& file : input.files) bytes += file.bytes;
  }
  if (bytes > kMostBytesCheckedWhole && (!identity.setup.shard || identity.spectra.empty())) return;
  const bool are_many = std::ssize(paths) >= threads;
  parallel_for(std::ssize(paths), are_many ? threads : 1, [&](Count i, int) {
    for (std::size_t file = 0; file < paths[i].size(); ++file)
      complete_mark(identity.inputs[i].files[file], paths[i][file], are_many ? 1 : threads);
  });
}

/// Sets `paths` to those of its marks.
InputMark mark_input(const Observation& observation, Count i, std::vector<std::string>& paths) {
  const SpectrumSource* spectra = observation.spectra.get();
  InputMark input;
  input.name = observation.files[i];
  if (observation.failures.contains(i)) {
    input.failure = observation.failures.at(i);
  } else if (spectra != nullptr && spectra->header().observation.format == kInMemory) {
    input.files = {mark_in_memory(*spectra)};
  } else if (!observation.is_filterbank() && observation.inputs[i]) {
    const SeriesHeader& header = observation.inputs[i].value();
    input.header = encode(header);
    if (header.format == kInMemory) {
      input.files = {mark_in_memory(header)};
    } else {
      paths = files_of(header);
    }
  } else if (std::error_code ignored;
             observation.is_filterbank() || std::filesystem::exists(input.name, ignored)) {
    // A part of the whole, or a series that is left out, by its DM or as a repeat.
    paths = {input.name};
  }
  for (const std::string& path : paths) input.files.push_back(mark_file(path));
  return input;
}

}  // namespace

Settings RunSetup::parsed_settings() const {
  return stored_settings(settings);
}

RunSetup complete_setup(RunSetup setup, const Settings& settings) {
  setup.version = program_version();
  setup.settings = config_text(settings);
  std::error_code ignored;
  setup.directory = std::filesystem::current_path(ignored);
  std::vector<std::string> paths = settings.clean.zap;
  paths.insert(paths.end(), {settings.clean.mask, settings.sift.catalogue, settings.par});
  setup.side_files.clear();
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    FileMark mark = mark_file(path);
    if (mark.bytes <= kMostBytesCheckedWhole) complete_mark(mark, path);
    setup.side_files.push_back({path, {mark}});
  }
  return setup;
}

RunIdentity identify(RunSetup setup, std::span<const Observation* const> observations,
                     int threads) {
  RunIdentity identity{
      .setup = std::move(setup), .replaces = false, .filter_version = kFilterVersion};
  std::vector<std::pair<const Observation*, Count>> files;
  for (const Observation* own : observations) {
    for (Count i = 0; i < std::ssize(own->files); ++i) files.emplace_back(own, i);
    if (observations.size() > 1) identity.epochs.push_back(std::ssize(own->files));
  }
  const Observation& first = *observations.front();
  identity.lines = first.lines;
  if (first.is_filterbank()) identity.spectra = encode(first.spectra->header());

  identity.inputs.resize(files.size());
  std::vector<std::vector<std::string>> paths(files.size());
  parallel_for(std::ssize(files), threads, [&](Count i, int) {
    identity.inputs[i] = mark_input(*files[i].first, files[i].second, paths[i]);
  });
  check_whole_if_cheap(identity, paths, threads);
  return identity;
}

Difference conflict(const RunIdentity& first, const RunIdentity& second,
                    const MayDiffer& may_differ) {
  if (first.epochs.empty() != second.epochs.empty()) return "only one of them is a stack";
  if (Difference found = differing_setup(first.setup, second.setup)) return found;
  if (Difference found = differing_lists(first.listed, second.listed, may_differ)) return found;
  if (Difference found = differing_inputs(first.setup.side_files, second.setup.side_files, {})) {
    return found;
  }
  // Here a place is a part of one whole, and not a series.
  const bool channelised = !first.spectra.empty() || !second.spectra.empty();
  if (Difference found =
          differing_inputs(first.inputs, second.inputs, channelised ? MayDiffer() : may_differ)) {
    return found;
  }
  if (first.epochs != second.epochs) return "the files make up other epochs";
  if (channelised && !same_header(first.spectra, second.spectra)) {
    return fmt::format("the header of {} has changed", second.inputs.front().name);
  }
  return std::nullopt;
}

Difference harmless_difference(const RunSetup& first, const RunSetup& second) {
  if (first.version != second.version)
    return fmt::format("pleat is version {}, not {}", second.version, first.version);
  // The other back ends count their threads in their device's name.
  if (first.backend != second.backend ||
      (first.backend == "opencl" && first.device != second.device)) {
    return fmt::format("the back end is {} ({}), not {} ({})", second.backend, second.device,
                       first.backend, first.device);
  }
  return differing_key(first.parsed_settings(), second.parsed_settings(), true);
}

std::vector<std::string> differing_keys(const Settings& first, const Settings& second) {
  std::vector<std::string> keys;
  if (!have_same_ranges(first, second)) keys.emplace_back("ranges");
  for (const ConfigKey& key : config_keys()) {
    if (!suits_the_machine(key.name) && key.get(first) != key.get(second))
      keys.push_back(fmt::format("{}={}", key.name, key.get(second)));
  }
  return keys;
}

Difference require_same_run(const std::string& folder, RunIdentity earlier, const RunIdentity& now,
                            const MayDiffer& may_differ) {
  Difference reread = reread_headers(earlier, now);
  Difference found = conflict(earlier, now, may_differ);
  if (!found && earlier.setup.shard != now.setup.shard) {
    found = fmt::format("this is {}, not {}", shard_words(now.setup.shard),
                        shard_words(earlier.setup.shard));
  }
  if (found) {
    throw ChangedError("{}: cannot be resumed: {}. Put that back, or start again with --overwrite",
                       folder, *found);
  }
  refuse_touched_files(folder, earlier, now, may_differ);
  if (const Difference lesser = harmless_difference(earlier.setup, now.setup)) {
    log::warning("{}: {}, so results may differ by rounding from an unbroken run's", folder,
                 *lesser);
  }
  return reread;
}

}  // namespace pleat
