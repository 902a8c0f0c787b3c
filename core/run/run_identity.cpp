#include "run/run_identity.hpp"

#include <sys/stat.h>

#include "base/checksum.hpp"
#include "base/embedded.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "config/config.hpp"
#include "config/config_keys.hpp"
#include "formats/in_memory.hpp"
#include "run/records/records.hpp"

namespace pleat {
namespace {

constexpr Count kMarkPieces = 16;
constexpr Count kMarkPieceBytes = 4096;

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

/// So that a default and the same value, named, count as equal.
Settings spelt_out(Settings settings) {
  settings.plain = settings.is_plain();
  settings.clean.mend = settings.mends();
  settings.clean.whiten = settings.clean.whiten.value_or(settings.whitens());
  if (settings.is_plain()) {
    settings.barycentre = settings.barycentre.value_or(false);
    settings.clean.mains = settings.clean.mains.value_or(0);
    settings.score.max_duty = settings.score.max_duty.value_or(kPlainMaxDuty);
  }
  return settings;
}

Difference differing_setup(const RunSetup& first, const RunSetup& second) {
  const Settings one = spelt_out(first.parsed_settings());
  const Settings other = spelt_out(second.parsed_settings());
  if (Difference key = differing_key(one, other, false)) return key;
  const InputOptions& a = first.input;
  const InputOptions& b = second.input;
  const bool same_ranges =
      config_text({.ranges = one.ranges}) == config_text({.ranges = other.ranges});
  for (const auto& [name, same] : {std::pair("ranges (--period or --bins)", same_ranges),
                                   {"--periodogram", first.periodograms == second.periodograms},
                                   {"--format", a.raw == b.raw},
                                   {"--dtype", a.type == b.type},
                                   {"--tsamp", a.tsamp == b.tsamp},
                                   {"--time-unit", a.time_unit == b.time_unit},
                                   {"--column", a.column == b.column},
                                   {"--dataset", a.dataset == b.dataset},
                                   {"--energy", a.energy == b.energy},
                                   {"--weights", a.weights == b.weights},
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

// Arrays have no date to show an edit, so all of their values count.
FileMark mark_series_in_memory(const SeriesHeader& header) {
  std::vector<float> samples(header.shape.samples);
  header.load(samples);
  const Count bytes = bytes_of<float>(header.shape.samples);
  return {bytes, checksum({reinterpret_cast<const char*>(samples.data()),
                           static_cast<std::size_t>(bytes)})};
}

FileMark mark_spectra_in_memory(const SpectrumSource& source) {
  const Count spectra = source.header().observation.shape.samples;
  const Count size = source.header().spectrum_bytes();
  const Count step = ceil_div(kMebibyte, size);
  std::string piece;
  std::string checksums;
  for (Count first = 0; first < spectra; first += step) {
    const Interval part{first, std::min(first + step, spectra)};
    piece.resize(part.size() * size);
    source.read(part, std::as_writable_bytes(std::span(piece)));
    checksums += fmt::format("{:08x}", checksum(piece));
  }
  return {spectra * size, checksum(checksums)};
}

void warn_of_touched_files(const RunIdentity& earlier, const RunIdentity& now) {
  for (std::size_t i = 0; i < now.inputs.size(); ++i) {
    if (now.inputs[i] != earlier.inputs[i] || now.inputs[i].files.empty()) continue;
    const FileMark& data = now.inputs[i].files.back();
    if (data.bytes > kMarkPieces * kMarkPieceBytes &&
        data.modified != earlier.inputs[i].files.back().modified) {
      return log::warning(
          "{} has a new date. Its size, header and the parts that were sampled are as before, so "
          "it is taken to be a copy",
          now.inputs[i].name);
    }
  }
}

}  // namespace

FileMark mark_file(const std::string& path) {
  const InputFile file(path);
  std::string sample = file.head(kMarkPieces * kMarkPieceBytes);
  for (Count piece = 1; piece < kMarkPieces && file.size() > std::ssize(sample); ++piece) {
    file.read((file.size() - kMarkPieceBytes) * piece / (kMarkPieces - 1), kMarkPieceBytes,
              sample.data() + piece * kMarkPieceBytes);
  }
  struct stat status {};
  stat(path.c_str(), &status);
  return {file.size(), checksum(sample), status.st_mtime};
}

bool operator==(const InputMark& a, const InputMark& b) {
  return a.name == b.name && a.files == b.files && a.failure == b.failure &&
         same_header(a.header, b.header);
}

std::vector<FileMark> mark_series(const SeriesHeader& header) {
  if (header.format == kInMemory) return {mark_series_in_memory(header)};
  std::vector<FileMark> marks{mark_file(header.path)};
  if (!header.data_path.empty() && header.data_path != header.path) {
    marks.push_back(mark_file(header.data_path));
  }
  return marks;
}

Settings RunSetup::parsed_settings() const {
  // Settings from before these keys were added are those of the preset.
  Settings parsed;
  apply_config(parsed, "plain");
  parsed.barycentre = false;
  apply_config_text(parsed, settings, "the saved settings");
  return parsed;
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
    if (!path.empty()) setup.side_files.push_back({path, {mark_file(path)}});
  }
  return setup;
}

RunIdentity identify(RunSetup setup, const Observation& observation, int threads) {
  RunIdentity identity{std::move(setup), std::vector<InputMark>(observation.files.size())};
  identity.lines = observation.lines;
  const SpectrumSource* spectra = observation.source->spectra();
  if (spectra != nullptr) identity.spectra = encode(spectra->header());
  parallel_for(std::ssize(identity.inputs), threads, [&](Count i, int) {
    InputMark& input = identity.inputs[i];
    input.name = observation.files[i];
    if (observation.failures.contains(i)) {
      input.failure = observation.failures.at(i);
    } else if (spectra != nullptr && spectra->header().observation.format == kInMemory) {
      input.files = {mark_spectra_in_memory(*spectra)};
    } else if (!observation.is_one_whole && observation.inputs[i]) {
      input.files = mark_series(observation.inputs[i].value());
      input.header = encode(observation.inputs[i].value());
    } else if (std::error_code ignored;
               observation.is_one_whole || std::filesystem::exists(input.name, ignored)) {
      // A part of the whole, or a series that is left out, by its DM or as a repeat.
      input.files = {mark_file(input.name)};
    }
  });
  return identity;
}

Difference conflict(const RunIdentity& first, const RunIdentity& second,
                    const MayDiffer& may_differ) {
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

void require_same_run(const std::string& folder, const RunIdentity& earlier, const RunIdentity& now,
                      const MayDiffer& may_differ) {
  Difference found = conflict(earlier, now, may_differ);
  if (!found && earlier.setup.shard != now.setup.shard) {
    found = fmt::format("this is {}, not {}", shard_words(now.setup.shard),
                        shard_words(earlier.setup.shard));
  }
  if (found) {
    throw ChangedError("{}: cannot be resumed: {}. Put that back, or start again with --overwrite",
                       folder, *found);
  }
  if (const Difference lesser = harmless_difference(earlier.setup, now.setup)) {
    log::warning("{}: {}, so results may differ by rounding from an unbroken run's", folder,
                 *lesser);
  }
  warn_of_touched_files(earlier, now);
}

}  // namespace pleat
