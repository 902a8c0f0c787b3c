#include "survey/shortlist/gathering.hpp"

#include <filesystem>

#include <fmt/ranges.h>

#include <map>

#include "base/errors.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "results/result_files.hpp"
#include "results/results_h5.hpp"
#include "search/inputs/following.hpp"
#include "survey/beams.hpp"
#include "survey/shortlist/repeats.hpp"

namespace pleat::shortlist {
namespace {

namespace fs = std::filesystem;

constexpr Count kGatheredAtOnce = 256;
constexpr std::size_t kMostNamed = 32;

/// Adds its first header to `headers`.
void take(const ResultsFile& file, Findings findings, Gathered& all,
          std::vector<SeriesHeader>& headers) {
  const auto first =
      std::ranges::find_if(findings.inputs, [](const auto& own) { return own.has_value(); });
  if (first == findings.inputs.end()) return;  // a shard with nothing to do
  SeriesHeader& header = headers.emplace_back(first->value());
  if (!header.dating) header.dating = dating_of(header);
  for (Count i = 0; i < std::ssize(findings.candidates); ++i) {
    Candidate& own = findings.candidates[i];
    if (own.is_trace()) continue;
    SeriesHeader series = findings.header(own.series);
    series.observation = file.name;
    if (!series.dating && series.mjd == header.mjd) series.dating = header.dating;
    all.sightings.push_back(
        {0, std::ssize(all.searches), i + 1, std::move(own), std::move(series)});
  }
  if (!all.burst_search) all.burst_search = findings.burst_search;
  std::map<Count, std::shared_ptr<SeriesHeader>> shared;  // by series
  for (Count i = 0; i < std::ssize(findings.bursts); ++i) {
    const Burst& own = findings.bursts[i];
    std::shared_ptr<SeriesHeader>& series = shared[own.series];
    if (!series) series = std::make_shared<SeriesHeader>(findings.header(own.series));
    series->observation = file.name;
    all.bursts.push_back({0, std::ssize(all.searches), i + 1, own, series});
  }
  all.searches.push_back(file);
}

void assign_beams(Gathered& all, std::span<const SeriesHeader> headers) {
  Repeats repeats = find_repeats(all.searches, headers);
  std::vector<Count> beams(headers.size());  // by search
  for (Count search = 0; search < std::ssize(headers); ++search) {
    const SeriesHeader& header = headers[search];
    const Count first = repeats.samples.first_of(search);
    beams[search] = first == search ? std::ssize(all.beams) : beams[first];
    if (first != search) continue;
    all.beams.push_back({{all.searches[search].name, header.mjd, header.shape.duration(),
                          header.position, header.beam},
                         beam_width_of(header),
                         repeats.exposures.first_of(search)});
  }
  for (Sighting& sighting : all.sightings) sighting.beam = beams[sighting.search];
  for (BurstSighting& sighting : all.bursts) sighting.beam = beams[sighting.search];
  if (const Count again = std::ssize(headers) - std::ssize(all.beams); again > 0)
    log::info("{} of {} searches are of the same data as another, and add no evidence", again,
              headers.size());
}

/// A short list or a stack stands for its beams only if they were found beside or under it.
bool is_accounted_for(const fs::path& file, const fs::path& output,
                      std::span<const std::string> named, std::span<const ResultsFile> searches) {
  std::error_code ignored;
  const fs::path folder = fs::absolute(file).parent_path();
  const auto is_named = [&](const std::string& path) {
    return fs::equivalent(path, folder, ignored) || fs::equivalent(path, file, ignored);
  };
  const std::string prefix = file.parent_path() / "";
  return fs::equivalent(folder, output, ignored) || std::ranges::none_of(named, is_named) ||
         std::ranges::any_of(searches,
                             [&](const ResultsFile& own) { return own.path.starts_with(prefix); });
}

}  // namespace

std::string seen_in_text(std::span<const std::string_view> names) {
  return fmt::format("{}{}", fmt::join(names.first(std::min(names.size(), kMostNamed)), "; "),
                     names.size() > kMostNamed ? "; ..." : "");
}

Gathered gather(const std::vector<std::string>& paths, const std::string& output, int threads) {
  FoundResults found = find_results(paths);
  Gathered all{.skipped = std::move(found.unfinished)};
  std::erase_if(all.skipped, [&](const SkippedInput& own) {
    std::error_code ignored;
    return fs::equivalent(own.path, output, ignored) && !holds_file(output, kJournalFile);
  });
  std::vector<SeriesHeader> headers;
  std::vector<std::string> others;
  for (Count first = 0; first < std::ssize(found.files); first += kGatheredAtOnce) {
    const std::span files = std::span(found.files).subspan(first);
    std::vector<Findings> read(std::min(kGatheredAtOnce, std::ssize(files)));
    std::vector<std::string> failures(read.size());
    // HDF5 reads one file at a time, so only the checksums gain from threads.
    parallel_for(std::ssize(read), std::min(threads, 2), [&](Count i, int) {
      try {
        read[i] = read_candidates(files[i].path);
      } catch (const InputError& error) {
        failures[i] = error.what();
      }
    });
    for (std::size_t i = 0; i < read.size(); ++i) {
      if (!failures[i].empty()) {
        all.skipped.push_back({files[i].path, failures[i]});
      } else if (read[i].kind != FindingsOf::search) {
        others.push_back(files[i].path);
      } else {
        take(files[i], std::move(read[i]), all, headers);
      }
    }
  }
  for (const std::string& path : others) {
    const std::string reason = path + ": is a stack or a short list, not the search of a beam";
    if (is_accounted_for(path, output, paths, all.searches)) {
      log::info("{}", reason);
    } else {
      all.skipped.push_back({path, reason});
    }
  }
  if (!all.searches.empty() || all.skipped.size() > 1) {
    for (const SkippedInput& own : all.skipped) log::warning("skipped: {}", own.reason);
  }
  if (all.searches.empty()) {
    throw InputError("there are no results of a search to list. {}",
                     all.skipped.empty() ? "" : all.skipped.front().reason);
  }
  assign_beams(all, headers);
  return all;
}

}  // namespace pleat::shortlist
