#include "survey/shortlist/gathering.hpp"

#include <filesystem>
#include <map>
#include <set>

#include "base/errors.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "results/results_h5.hpp"
#include "search/following.hpp"

namespace pleat::shortlist {
namespace {

namespace fs = std::filesystem;

constexpr Count kGatheredAtOnce = 256;

/// A list's folder has a short list of its own, and its observations' results in folders under it.
std::vector<fs::path> results_under(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) return {path};
  const auto holds = [&](const fs::path& folder, const char* name) {
    return fs::exists(folder / name, ignored);
  };
  std::vector<fs::path> found;
  if (holds(path, "observations.csv") || !holds(path, "results.h5")) {
    for (const fs::path& folder : fs::directory_iterator(path, ignored)) {
      if (holds(folder, "observations.csv") && !fs::is_symlink(folder)) {
        std::ranges::move(results_under(folder), std::back_inserter(found));
      } else if (holds(folder, "results.h5")) {
        found.push_back(folder / "results.h5");
      }
    }
  }
  std::ranges::sort(found);
  return found.empty() ? std::vector{path / "results.h5"} : found;
}

/// Each is named after its folder, or its path where two folders have one name.
std::vector<Beam> find_beams(const std::vector<std::string>& paths) {
  std::vector<Beam> beams;
  std::set<fs::path> seen;
  std::map<std::string, Count> uses;
  for (const std::string& path : paths) {
    for (const fs::path& file : results_under(path)) {
      std::error_code ignored;
      const fs::path whole = fs::weakly_canonical(file, ignored);
      if (!seen.insert(whole).second) continue;
      const fs::path name = file.filename() == "results.h5"
                                ? fs::absolute(file).lexically_normal().parent_path().filename()
                                : file.stem();
      beams.push_back({{name}, file});
      ++uses[name];
    }
  }
  for (Beam& beam : beams) {
    if (uses[beam.member.name] > 1)
      beam.member.name = fs::path(beam.path).lexically_normal().parent_path();
  }
  return beams;
}

void take(Beam beam, Findings findings, Gathered& all) {
  const auto first =
      std::ranges::find_if(findings.inputs, [](const auto& own) { return own.has_value(); });
  if (first == findings.inputs.end()) return;  // a shard with nothing to do
  const SeriesHeader& header = first->value();
  beam.member = {beam.member.name, header.mjd, header.shape.duration(), header.position,
                 header.beam};
  beam.telescope = header.telescope;
  if (header.band) beam.frequency = (header.band->lowest + header.band->highest) / 2;
  const std::optional<Dating> dating = header.dating ? header.dating : dating_of(header);
  for (Count i = 0; i < std::ssize(findings.candidates); ++i) {
    Candidate& own = findings.candidates[i];
    if (own.harmonic || own.echo) continue;
    SeriesHeader series = findings.header(own.series);
    series.observation = beam.member.name;
    if (!series.dating && series.mjd == header.mjd) series.dating = dating;
    all.sightings.push_back({std::ssize(all.beams), i + 1, std::move(own), std::move(series)});
  }
  all.beams.push_back(std::move(beam));
}

}  // namespace

Gathered gather(const std::vector<std::string>& paths, int threads) {
  const std::vector<Beam> beams = find_beams(paths);
  Gathered all;
  for (Count first = 0; first < std::ssize(beams); first += kGatheredAtOnce) {
    std::vector<Findings> read(std::min(kGatheredAtOnce, std::ssize(beams) - first));
    std::vector<std::string> failures(read.size());
    // HDF5 reads one file at a time, so only the checksums gain from threads.
    parallel_for(std::ssize(read), std::min(threads, 2), [&](Count i, int) {
      try {
        read[i] = read_candidates(beams[first + i].path);
      } catch (const InputError& error) {
        failures[i] = error.what();
      }
    });
    for (std::size_t i = 0; i < read.size(); ++i) {
      const Beam& beam = beams[first + i];
      if (!failures[i].empty()) {
        if (beams.size() > 1) log::warning("skipped: {}", failures[i]);
        all.skipped.push_back({beam.path, failures[i]});
      } else if (read[i].kind != FindingsOf::search) {
        log::info("{} is a stack or a short list, and is left out", beam.path);
      } else {
        take(beam, std::move(read[i]), all);
      }
    }
  }
  if (all.beams.empty()) {
    throw InputError("there are no results of a search to list. {}",
                     all.skipped.empty() ? "" : all.skipped.front().reason);
  }
  return all;
}

}  // namespace pleat::shortlist
