#include "results/results_h5.hpp"

#include <H5Cpp.h>

#include <array>
#include <cstring>
#include <limits>
#include <set>

#include "base/errors.hpp"
#include "base/files/hdf5_access.hpp"
#include "results/bursts_h5.hpp"
#include "results/h5_tables.hpp"
#include "results/seal.hpp"

namespace pleat {
namespace results {
namespace {

constexpr Count kFormatVersion = 1;
constexpr std::array<std::string_view, 3> kKinds{"search", "stack", "shortlist"};
constexpr Count kMostSeries = Count{1} << 22;

void write_folds(const H5::Group& folds, const std::vector<Candidate>& candidates) {
  for (Count i = 0; i < std::ssize(candidates); ++i) {
    const std::optional<Refinement>& refined = candidates[i].refined;
    if (!refined || refined->profile.empty()) continue;
    const H5::Group group = folds.createGroup(std::to_string(i + 1));
    for (const FoldArray& array : kFoldArrays) {
      const std::vector<float>& values = *refined.*array.values;
      if (values.empty()) continue;
      std::vector<hsize_t> shape;
      if (array.columns != nullptr) {
        const hsize_t columns = (*refined.*array.columns).size();
        shape = {values.size() / columns, columns};
      }
      write_array<float>(group, array.name, values, shape);
    }
  }
}

void write_flag_map(const H5::Group& group, const FlagMap& map) {
  constexpr int kDeflateLevel = 4;
  const Count chunk_blocks = std::clamp<Count>(kMebibyte / map.channels(), 1, map.blocks());
  const std::array<hsize_t, 2> shape{static_cast<hsize_t>(map.blocks()), map.frequencies.size()};
  const std::array<hsize_t, 2> chunk{static_cast<hsize_t>(chunk_blocks), shape[1]};
  const H5::DSetCreatPropList compressed;
  compressed.setChunk(2, chunk.data());
  compressed.setDeflate(kDeflateLevel);
  H5::DataSet cells = group.createDataSet("flagged", H5::PredType::NATIVE_UINT8,
                                          H5::DataSpace(2, shape.data()), compressed);
  cells.write(map.cells.data(), H5::PredType::NATIVE_UINT8);
  cells.close();
  write_array<double>(group, "frequencies", map.frequencies);
  write_attribute(group, "block_length", map.block_length);
}

void write_findings(const H5::H5File& file, const Findings& findings) {
  const auto write = [&]<typename Row>(const char* name, const std::vector<Row>& rows) {
    H5::Group group = file.createGroup(name);
    write_table(group, rows, findings);
    return group;
  };
  std::vector<InputRow> inputs;
  for (Count series = 0; series < std::ssize(findings.inputs); ++series) {
    if (findings.inputs[series]) inputs.push_back({series, findings.header(series)});
  }
  std::vector<FileRow> files;
  files.reserve(findings.channelised_files.size());
  for (const std::string& path : findings.channelised_files) files.push_back({path});
  std::vector<DmPointRow> dm_points;
  for (Count i = 0; i < std::ssize(findings.candidates); ++i) {
    for (const auto& [dm, snr] : findings.candidates[i].snr_by_dm) {
      dm_points.push_back({i + 1, dm, snr});
    }
  }
  write_attribute<Count>(write("inputs", inputs), "count", std::ssize(findings.inputs));
  write_attribute(write("channelised_files", files), "presto_block", findings.presto_block);
  write("skipped", findings.skipped);
  write("ranges", findings.ranges);
  write("lines", findings.lines);
  write("flagged", findings.flagged ? std::vector{*findings.flagged} : std::vector<FlagSummary>());
  if (findings.flag_map) write_flag_map(file.createGroup("flag_map"), *findings.flag_map);
  if (findings.suppressed_modes != 0)
    write_attribute(file, "suppressed_modes", findings.suppressed_modes);
  write("conditions", findings.conditions);
  write("noise", findings.overview.noise);
  write("found_lines", findings.found_lines);
  write("hits", findings.hits);
  write("peaks", findings.peaks);
  write("candidates", findings.candidates);
  write("snr_by_dm", dm_points);
  const H5::Group overview = write("overview", findings.overview.points);
  write_attribute(overview, "series", findings.overview.series);
  write_attribute(overview, "accel", findings.overview.motion.accel);
  const Motion& motion = findings.overview.motion;
  if (!motion.is_parabolic()) {
    write_array<double>(
        overview, "motion",
        std::array{motion.jerk, motion.orbit.period, motion.orbit.size, motion.orbit.phase});
  }
  if (findings.ephemeris) write("ephemeris", std::vector{*findings.ephemeris});
  if (findings.kind != FindingsOf::search) {
    write_attribute(file, "kind", std::string(kKinds.at(static_cast<std::size_t>(findings.kind))));
    write("observations", findings.members);
  }
  write_folds(file.createGroup("folds"), findings.candidates);
  write_bursts(file, findings);
}

void read_fold(const H5::H5File& file, Count rank, Refinement& refined) {
  const H5::Group group = file.openGroup(fmt::format("folds/{}", rank));
  for (const FoldArray& array : kFoldArrays) {
    if (!group.nameExists(array.name)) continue;
    refined.*array.values = read_array<float>(group, array.name, file.getFileSize());
  }
  const std::size_t bins = refined.profile.size();
  if (bins == 0 || refined.model.size() != bins || refined.time_phase.size() % bins != 0 ||
      refined.frequency_phase.size() != bins * refined.subband_frequencies.size() ||
      refined.dms.size() != refined.dm_snrs.size() ||
      refined.grid_snrs.size() !=
          refined.grid_period_offsets.size() * std::max<std::size_t>(refined.grid_dms.size(), 1)) {
    throw InputError("the arrays of {} do not fit together", group.getObjName());
  }
}

FlagMap read_flag_map(const H5::Group& group, hsize_t file_bytes) {
  constexpr double kLargest = 1e18;  // seconds or MHz
  FlagMap map{read_attribute<double>(group, "block_length"),
              read_array<double>(group, "frequencies", file_bytes)};
  const auto is_sane = [](double value) { return std::abs(value) < kLargest; };
  if (!(map.block_length > 0 && map.block_length < kLargest) ||
      !std::ranges::all_of(map.frequencies, is_sane)) {
    throw InputError("/flag_map has an impossible block length or frequency");
  }
  if (!group.nameExists("flagged")) throw InputError("/flag_map/flagged is missing");
  const H5::DataSet cells = group.openDataSet("flagged");
  const H5::DataSpace space = cells.getSpace();
  std::array<hsize_t, 2> shape{};
  if (space.getSimpleExtentNdims() == 2) space.getSimpleExtentDims(shape.data());
  if (shape[0] == 0 || shape[1] == 0 || shape[1] != map.frequencies.size()) {
    throw InputError("the arrays of /flag_map do not fit together");
  }
  // It is compressed, so the size of the file is no limit to it.
  require_room("/flag_map", static_cast<double>(shape[0]) * static_cast<double>(shape[1]),
               "reading it");
  require_room_for_chunk("/flag_map", cells);
  map.cells.resize(shape[0] * shape[1]);
  cells.read(map.cells.data(), H5::PredType::NATIVE_UINT8);
  return map;
}

/// So that whoever is given the findings can follow their numbers without checking.
void check_references(const Findings& findings) {
  const auto check_series = [&](Count series) {
    if (series < 0 || series >= std::ssize(findings.inputs) || !findings.inputs[series]) {
      throw InputError("series {} is not among its inputs", series);
    }
  };
  const auto check_peak = [&](Count series, const Peak& peak) {
    check_series(series);
    if (!std::isnormal(peak.period) || peak.period < 0 || peak.bins < 1) {
      throw InputError("a peak has a period of {} s and {} bins", peak.period, peak.bins);
    }
  };
  for (const SearchedRange& range : findings.ranges) check_series(range.series);
  for (const SeriesCondition& row : findings.conditions) check_series(row.series);
  for (const SeriesHit& hit : findings.hits) check_series(hit.series);
  for (const SeriesPeak& peak : findings.peaks) check_peak(peak.series, peak.peak);
  for (const Candidate& candidate : findings.candidates) {
    check_peak(candidate.series, candidate.peak);
    const Count parent = candidate.harmonic ? candidate.harmonic->parent : 1;
    if (parent < 1 || parent > std::ssize(findings.candidates)) {
      throw InputError("a harmonic's parent, {}, is not among its candidates", parent);
    }
  }
  for (const Burst& burst : findings.bursts) {
    check_series(burst.series);
    if (burst.candidate < 0 || burst.candidate > std::ssize(findings.candidates))
      throw InputError("a burst's source, {}, is not among its candidates", burst.candidate);
    if (!std::isfinite(burst.time.value + burst.dm.value + burst.width.value + burst.snr))
      throw InputError("a burst has a value that is not a number");
  }
  const Overview& overview = findings.overview;
  if (!overview.points.empty() || !overview.noise.empty()) check_series(overview.series);
}

FindingsOf kind_of(const H5::H5File& file) {
  if (!file.attrExists("kind")) return FindingsOf::search;
  const auto* kind = std::ranges::find(kKinds, read_attribute<std::string>(file, "kind"));
  if (kind == kKinds.end()) throw InputError("its kind is unknown");
  return static_cast<FindingsOf>(kind - kKinds.begin());
}

Findings read_candidates(const H5::H5File& file) {
  Findings findings{.kind = kind_of(file)};
  if (findings.kind != FindingsOf::search) return findings;
  const hsize_t bytes = file.getFileSize();
  findings.candidates = read_table<Candidate>(file.openGroup("candidates"), bytes, findings.kind);
  std::set<Count> named;
  for (const Candidate& own : findings.candidates) named.insert(own.series);
  read_bursts(file, findings);
  for (const Burst& own : findings.bursts) named.insert(own.series);
  const H5::Group inputs = file.openGroup("inputs");
  const std::vector<Count> series = read_array<Count>(inputs, "series", bytes);
  std::vector<hsize_t> rows;
  for (hsize_t row = 0; row < series.size(); ++row) {
    if (row == 0 || named.contains(series[row])) rows.push_back(row);
  }
  for (InputRow& row : read_table<InputRow>(inputs, bytes, findings.kind, rows)) {
    if (row.series < 0 || row.series > kMostSeries)
      throw InputError("it claims series {}", row.series);
    findings.inputs.resize(std::max(std::ssize(findings.inputs), row.series + 1));
    findings.inputs[row.series] = std::move(row.header);
  }
  check_references(findings);
  return findings;
}

Findings read_findings(const H5::H5File& file) {
  Findings findings;
  const auto read = [&]<typename Row>(const char* name, std::vector<Row>& rows) {
    if (!file.nameExists(name)) throw InputError("/{} is missing", name);
    H5::Group group = file.openGroup(name);
    rows = read_table<Row>(group, file.getFileSize(), findings.kind);
    return group;
  };
  findings.kind = kind_of(file);
  if (findings.kind != FindingsOf::search) read("observations", findings.members);
  std::vector<TimingModel> ephemerides;
  if (file.nameExists("ephemeris")) read("ephemeris", ephemerides);
  if (!ephemerides.empty()) findings.ephemeris = ephemerides.front();
  std::vector<InputRow> inputs;
  const H5::Group input_group = read("inputs", inputs);
  read("skipped", findings.skipped);
  read("ranges", findings.ranges);
  read("hits", findings.hits);
  read("peaks", findings.peaks);
  read("candidates", findings.candidates);

  // The earliest files have nothing more, and every input of theirs was searched or skipped.
  Count count = std::ssize(inputs) + std::ssize(findings.skipped);
  std::vector<FileRow> files;
  std::vector<FlagSummary> flagged;
  std::vector<DmPointRow> dm_points;
  if (input_group.attrExists("count")) {
    count = read_attribute<Count>(input_group, "count");
    const H5::Group file_group = read("channelised_files", files);
    if (file_group.attrExists("presto_block"))
      findings.presto_block = read_attribute<Count>(file_group, "presto_block");
    read("lines", findings.lines);
    read("flagged", flagged);
    read("snr_by_dm", dm_points);
    const H5::Group overview = read("overview", findings.overview.points);
    findings.overview.series = read_attribute<Count>(overview, "series");
    findings.overview.motion.accel = read_attribute<double>(overview, "accel");
    if (overview.nameExists("motion")) {
      const auto values = read_array<double>(overview, "motion", file.getFileSize());
      findings.overview.motion.jerk = values.at(0);
      findings.overview.motion.orbit = {values.at(1), values.at(2), values.at(3)};
    }
  } else {
    for (InputRow& row : inputs) {
      std::filesystem::path data = row.header.path;
      row.header.data_path = data.extension() == ".inf" ? data.replace_extension(".dat") : data;
    }
  }

  // 0.1.0 wrote none of these.
  if (file.nameExists("conditions")) read("conditions", findings.conditions);
  if (file.nameExists("noise")) read("noise", findings.overview.noise);
  if (file.nameExists("found_lines")) read("found_lines", findings.found_lines);
  if (file.nameExists("flag_map")) {
    findings.flag_map = read_flag_map(file.openGroup("flag_map"), file.getFileSize());
  }
  if (file.attrExists("suppressed_modes")) {
    findings.suppressed_modes = read_attribute<Count>(file, "suppressed_modes");
    if (findings.suppressed_modes < 0) throw InputError("suppressed_modes is negative");
  }

  if (count < 0 || count > kMostSeries) throw InputError("it claims {} series", count);
  require_room("/inputs", static_cast<double>(count) * sizeof(SeriesHeader), "reading it");
  findings.inputs.resize(count);
  for (InputRow& row : inputs) findings.inputs.at(row.series) = std::move(row.header);
  for (const FileRow& row : files) findings.channelised_files.push_back(row.path);
  if (!flagged.empty()) findings.flagged = flagged.front();
  for (const DmPointRow& row : dm_points) {
    findings.candidates.at(row.rank - 1).snr_by_dm.emplace_back(row.dm, row.snr);
  }
  for (Count i = 0; i < std::ssize(findings.candidates); ++i) {
    // A short list has the folds of only its first rows.
    const bool is_left_out =
        findings.kind == FindingsOf::shortlist && !file.nameExists(fmt::format("folds/{}", i + 1));
    if (auto& refined = findings.candidates[i].refined; refined && !is_left_out)
      read_fold(file, i + 1, *refined);
  }
  read_bursts(file, findings);
  for (Count i = 0; i < std::min(std::ssize(findings.bursts), kMostBursts); ++i)
    read_view(file, i + 1, findings.bursts[i].view);
  check_references(findings);
  return findings;
}

/// HDF5 cannot recover from a failed write. So the file is made in `image`, unless that is null.
H5::H5File create_file(const std::string& path, std::string* image) {
  const H5::FileAccPropList access = access_without_locks();
  access.setLibverBounds(H5F_LIBVER_V18, H5F_LIBVER_V18);
  if (image != nullptr) keep_in_memory(access, *image);
  const H5::FileCreatPropList creation;
  creation.setUserblock(kSealBytes);
  return {path, H5F_ACC_TRUNC, creation, access};
}

/// What is wrong with a file that is not damaged.
class ForeignFile : public InputError {
 public:
  using InputError::InputError;
};

/// Gives the open file to `work`, under the lock. Its seal must have been checked.
auto reading(const std::string& path, const auto& work) {
  const auto lock = enter_hdf5();
  try {
    return work(
        H5::H5File(path, H5F_ACC_RDONLY, H5::FileCreatPropList::DEFAULT, access_without_locks()));
  } catch (const H5::Exception& error) {
    throw InputError("{}: damaged or cut off: {}", path, error.getDetailMsg());
  } catch (const ForeignFile& error) {
    throw InputError("{}: {}", path, error.what());
  } catch (const LimitError& error) {
    throw LimitError("{}: {}", path, error.what());
  } catch (const InputError& error) {
    throw InputError("{}: damaged: {}", path, error.what());
  } catch (const std::out_of_range&) {
    throw InputError("{}: damaged: a table refers to a row that is not there", path);
  }
}

void require_version(const H5::H5File& file) {
  if (!file.attrExists("format_version"))
    throw ForeignFile("an HDF5 file, but not pleat's results: it has no format_version");
  const Count version = read_attribute<Count>(file, "format_version");
  if (version != kFormatVersion) {
    throw ForeignFile("has format_version {}, and pleat {} reads only {}; use a newer pleat",
                      version, program_version(), kFormatVersion);
  }
}

}  // namespace
}  // namespace results

struct ResultsWriter::Open {
  Open(const std::string& path, bool memory)
      : in_memory(memory), file(results::create_file(path, memory ? &image : nullptr)) {}
  bool in_memory;
  std::string image;
  H5::H5File file;
};

ResultsWriter::ResultsWriter(OutputFile& file) : output_(file) {}

void ResultsWriter::writing(bool in_memory, const std::function<void()>& work) {
  const auto lock = enter_hdf5();
  errno = 0;
  try {
    if (!open_) open_ = std::make_unique<Open>(output_.partial_path(), in_memory);
    work();
  } catch (const H5::Exception& error) {
    const int cause = errno;
    if (open_ && !open_->in_memory) std::ignore = open_.release();  // closing it would crash
    throw RunError("{}: cannot be written: {}", output_.path().string(),
                   cause != 0 ? std::strerror(cause) : error.getDetailMsg());
  }
}

ResultsWriter::~ResultsWriter() {
  const auto lock = enter_hdf5();
  open_.reset();
}

void ResultsWriter::add_periodogram(Count series, Count range, const PeriodogramView& periodogram,
                                    std::optional<MotionIndex> trial) {
  writing(false, [&] {  // these may not fit in memory
    H5::LinkCreatPropList with_parents;
    with_parents.setCreateIntermediateGroup(true);
    std::string path = fmt::format("periodogram/{}/{}", series, range);
    if (trial) path += fmt::format("/{}", trial->index);
    const H5::Group group = open_->file.createGroup(path, with_parents);
    if (trial) {
      const Motion& motion = trial->motion;
      results::write_attribute(group, "accel", motion.accel);
      if (motion.jerk != 0) results::write_attribute(group, "jerk", motion.jerk);
      if (motion.orbit.size != 0) {
        results::write_attribute(group, "orbit_period", motion.orbit.period);
        results::write_attribute(group, "orbit_x", motion.orbit.size);
        results::write_attribute(group, "orbit_phase", motion.orbit.phase);
      }
    }
    results::write_array(group, "periods", periodogram.periods);
    results::write_array(group, "bins", periodogram.bins);
    results::write_array(group, "widths", periodogram.widths);
    results::write_array(group, "snr", periodogram.snr,
                         {periodogram.periods.size(), periodogram.widths.size()});
  });
}

void ResultsWriter::finish(const Findings& findings, const Provenance& provenance,
                           std::string_view identity) {
  writing(findings.kind != FindingsOf::shortlist, [&] {  // whose folds may be too many to copy
    H5::H5File& file = open_->file;
    results::write_attribute(file, "format_version", results::kFormatVersion);
    results::write_attribute(file, "program_version", provenance.version);
    results::write_attribute(file, "settings", provenance.settings);
    results::write_attribute(file, "backend", provenance.backend);
    results::write_attribute(file, "device", provenance.device);
    results::write_findings(file, findings);
    if (!identity.empty()) results::write_array<char>(file, "identity", identity);
    file.flush(H5F_SCOPE_GLOBAL);
    file.close();
    output_.append(open_->image);
  });
  seal(output_);
}

StoredResults read_results(const std::string& path) {
  check_seal(path);
  return results::reading(path, [&](const H5::H5File& file) {
    results::require_version(file);
    const auto text = [&](const char* name) {
      return results::read_attribute<std::string>(file, name);
    };
    return StoredResults{
        results::read_findings(file),
        {text("settings"), text("backend"), text("device"), text("program_version")}};
  });
}

Findings read_candidates(const std::string& path) {
  check_seal(path);
  return results::reading(path, [](const H5::H5File& file) {
    results::require_version(file);
    return results::read_candidates(file);
  });
}

void read_folds(const std::string& path, std::span<const std::pair<Count, Refinement*>> by_rank) {
  results::reading(path, [&](const H5::H5File& file) {
    for (const auto& [rank, refined] : by_rank) results::read_fold(file, rank, *refined);
  });
}

void read_views(const std::string& path, std::span<const std::pair<Count, BurstView*>> by_rank) {
  results::reading(path, [&](const H5::H5File& file) {
    for (const auto& [rank, view] : by_rank) results::read_view(file, rank, *view);
  });
}

std::string read_identity(const std::string& path) {
  check_seal(path);
  return results::reading(path, [](const H5::H5File& file) {
    if (!file.nameExists("identity")) return std::string();
    const H5::DataSet data = file.openDataSet("identity");
    const auto bytes = static_cast<hsize_t>(data.getSpace().getSimpleExtentNpoints());
    if (bytes > file.getFileSize()) throw InputError("/identity is too long");
    require_room("/identity", static_cast<double>(bytes), "reading it");
    std::string identity(bytes, '\0');
    data.read(identity.data(), H5::PredType::NATIVE_UINT8);
    return identity;
  });
}

}  // namespace pleat
