#include "results/report/report.hpp"

#include <fmt/format.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/embedded.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "clean/series/lines.hpp"
#include "model/burst_columns.hpp"
#include "results/candidate_json.hpp"
#include "results/prepfold.hpp"
#include "results/report/thinning.hpp"
#include "results/summary.hpp"

namespace pleat {
namespace {

using Json = nlohmann::json;  // which writes NaN as null

constexpr Count kMostPeaksDrawn = 6000;
constexpr Count kMostFilesListed = 200;
constexpr Count kMostFlagRows = 256;
constexpr Count kMostLinesDrawn = 1000;
constexpr Count kMostGrowthPoints = 128;
constexpr Count kMostPulsesDrawn = 256;
constexpr Count kRowsInPart = 50;  // of a short list, in one file beside its page

/// Text ends at a NUL, as it does in results.h5.
Json text_json(const std::string& text) {
  return text.c_str();
}

template <typename T>
Json optional_json(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// Keeps the file short where a number is only drawn.
double rounded(double value, double per_unit) {
  return std::round(value * per_unit) / per_unit;
}

Json measurement_json(const Measurement& measurement) {
  return {{"value", measurement.value}, {"error", measurement.error}};
}

/// Rows of `columns` values, at a byte each.
Json array_json(const Quantised& packed, Count columns) {
  namespace iterators = boost::archive::iterators;
  using Base64 =
      iterators::base64_from_binary<iterators::transform_width<const std::uint8_t*, 6, 8>>;
  const std::uint8_t* levels = packed.levels.data();
  std::string text;
  std::copy(Base64(levels), Base64(levels + packed.levels.size()), std::back_inserter(text));
  return {{"low", packed.low}, {"step", packed.step}, {"columns", columns}, {"levels", text}};
}

Json array_json(std::span<const float> values, Count columns) {
  return values.empty() ? Json() : array_json(quantised(values), columns);
}

Json curve_json(const std::vector<std::pair<float, float>>& points) {
  constexpr Count kMostPoints = 128;
  const Count run = ceil_div(std::ssize(points), kMostPoints);
  Json json = Json::array();
  for (Count i = 0; i < std::ssize(points); i += run) {
    const auto [dm, snr] = *std::max_element(
        points.begin() + i, points.begin() + std::min(i + run, std::ssize(points)),
        [](const auto& a, const auto& b) { return a.second < b.second; });
    json.push_back({rounded(dm, 1e4), rounded(snr, 100)});
  }
  return json;
}

Json growth_json(std::span<const float> subint_snrs) {
  if (subint_snrs.empty()) return {};
  const auto [measured, steady] = snr_growth(subint_snrs, kMostGrowthPoints);
  return {{"measured", array_json(measured, std::ssize(measured))},
          {"steady", array_json(steady, std::ssize(steady))}};
}

Json pulses_json(const Refinement& refined, double duration) {
  const Count listed = std::ssize(refined.pulse_snrs);
  if (listed == 0) return {};
  const Count run = ceil_div(listed, kMostPulsesDrawn);
  Json snrs = Json::array();
  // Rounded down, so that none crosses the threshold.
  for (const double snr : best_of_runs(refined.pulse_snrs, run))
    snrs.push_back(std::floor(10 * snr) / 10);
  const double all = std::floor(duration / refined.period.value);
  const double turns = all > kMostListedPulses ? all : static_cast<double>(listed);
  return {
      {"snrs", std::move(snrs)},
      {"turns", turns},
      {"turnsEach", rounded(turns * static_cast<double>(run) / static_cast<double>(listed), 1e3)}};
}

/// The axes are even, so their ends are enough.
Json snr_grid_json(const Refinement& refined) {
  if (refined.grid_snrs.empty()) return {};
  const auto ends = [](const std::vector<float>& axis) {
    return axis.empty() ? Json() : Json::array({axis.front(), axis.back()});
  };
  return {{"snrs", array_json(refined.grid_snrs, std::ssize(refined.grid_period_offsets))},
          {"offsets", ends(refined.grid_period_offsets)},
          {"dms", ends(refined.grid_dms)}};
}

Json refinement_json(const Refinement& refined, double duration) {
  const Count bins = std::ssize(refined.profile);
  std::vector<std::pair<float, float>> curve(refined.dms.size());
  for (std::size_t i = 0; i < curve.size(); ++i) curve[i] = {refined.dms[i], refined.dm_snrs[i]};
  return {{"period", measurement_json(refined.period)},
          {"dm", measurement_json(refined.dm)},
          {"accel", measurement_json(refined.accel)},
          {"ducy", measurement_json(refined.ducy)},
          {"profile", array_json(refined.profile, bins)},
          {"model", array_json(refined.model, bins)},
          {"timePhase", array_json(refined.time_phase, bins)},
          {"frequencyPhase", array_json(refined.frequency_phase, bins)},
          {"subbands", refined.subband_frequencies},
          {"snrByDm", curve_json(curve)},
          {"growth", growth_json(refined.subint_snrs)},
          {"pulses", pulses_json(refined, duration)},
          {"snrGrid", snr_grid_json(refined)}};
}

/// Its columns, and what is drawn of it.
Json page_json(const Findings& findings, Count index, const std::filesystem::path& folder) {
  const Candidate& candidate = findings.candidates[index];
  const SeriesHeader& header = findings.header(candidate.series);
  Json json = candidate_json(findings, candidate);
  for (Json& value : json) {
    if (value.is_string()) value = text_json(value);
  }
  json.update(
      {{"snr", rounded(candidate.peak.snr, 1000)},
       {"span", header.shape.duration()},
       {"barycentric", optional_json(header.barycentric)},
       {"prepfold",
        findings.kind == FindingsOf::shortlist ? "" : prepfold_command(findings, index, folder)},
       {"snrByDm", curve_json(candidate.snr_by_dm)}});
  if (candidate.refined)
    json["refined"].update(refinement_json(*candidate.refined, header.shape.duration()));
  return json;
}

Json burst_page_json(const Findings& findings, const Burst& burst) {
  Json json = burst_json(findings, burst);
  for (Json& value : json) {
    if (value.is_string()) value = text_json(value);
  }
  const Band band = findings.header(burst.series).band.value_or(Band());
  json.update(
      {{"step", burst.view_step},
       {"dmStep", burst.view_dm_step},
       {"band", {band.lowest - band.channel_width / 2, band.highest + band.channel_width / 2}}});
  for (const ViewArray& array : kViewArrays)
    json[array.name] = array_json(burst.view.*array.values, BurstView::kBins);
  return json;
}

/// What the table and the plots of a short list need of a row, before the rest is loaded.
Json row_json(const Findings& findings, Count index) {
  const Candidate& own = findings.candidates[index];
  const nlohmann::ordered_json all = candidate_json(findings, own);
  Json json{{"part", index / kRowsInPart}};
  for (const char* key :
       {"rank", "period", "dm", "accel", "ducy", "flags", "reason", "known", "ratio", "harmonic_of",
        "file", "observation", "ra", "dec", "mjd", "sightings", "marks"})
    json[key] = all[key];
  json.update(
      {{"snr", rounded(own.peak.snr, 1000)}, {"evidence", rounded(own.listing.evidence, 100)}});
  if (own.refined) json["refined"] = {{"snr", rounded(own.refined->snr, 100)}};
  return json;
}

/// The first header speaks for all, except where they can differ within an observation.
Json observation_json(const Findings& findings) {
  std::vector<const SeriesHeader*> headers;
  std::vector<std::string> files = findings.channelised_files;
  std::set<double> dms;
  std::set<std::optional<bool>> frames;
  for (const std::optional<SeriesHeader>& header : findings.inputs) {
    if (!header) continue;
    headers.push_back(&*header);
    if (findings.channelised_files.empty()) files.push_back(header->path);
    if (header->dm) dms.insert(*header->dm);
    frames.insert(header->barycentric);
  }
  const SeriesHeader first = headers.empty() ? SeriesHeader() : *headers.front();
  Json json{{"source", text_json(first.source)},
            {"telescope", text_json(first.telescope)},
            {"format", text_json(first.format)},
            {"mjd", optional_json(first.mjd)},
            {"samples", first.shape.samples},
            {"tsamp", first.shape.tsamp},
            {"followed", first.has_known_delays},
            {"channelised", !findings.channelised_files.empty()},
            {"fileCount", files.size()},
            {"files", Json::array()},
            {"frames", Json::array()},
            {"dms", {{"count", dms.size()}}}};
  files.resize(std::min(kMostFilesListed, std::ssize(files)));
  for (const std::string& file : files) json["files"].push_back(text_json(file));
  for (const std::optional<bool>& frame : frames) json["frames"].push_back(optional_json(frame));
  if (!dms.empty()) json["dms"].update({{"min", *dms.begin()}, {"max", *dms.rbegin()}});
  if (first.position) json["position"] = {{"ra", first.position->ra}, {"dec", first.position->dec}};
  if (const std::optional<Band>& band = first.band) {
    json["band"] = {
        {"lowest", band->lowest}, {"highest", band->highest}, {"channels", band->channels}};
  }
  return json;
}

/// Each is its name, MJD, RA, declination and beam.
Json members_json(std::span<const Member> members) {
  Json json = Json::array();
  for (const Member& own : members) {
    const Position position = own.position.value_or(Position{NAN, NAN});
    json.push_back({text_json(own.name), optional_json(own.mjd), rounded(position.ra, 1e5),
                    rounded(position.dec, 1e5), optional_json(own.beam)});
  }
  return json;
}

/// Each range over all the series that it was searched in.
Json ranges_json(const std::vector<SearchedRange>& ranges) {
  std::map<Count, SearchedRange> joined;
  std::map<Count, Count> folds;
  for (const SearchedRange& range : ranges) {
    SearchedRange& all = joined.try_emplace(range.range, range).first->second;
    all.period_min = std::min(all.period_min, range.period_min);
    all.period_max = std::max(all.period_max, range.period_max);
    all.bins_min = std::min(all.bins_min, range.bins_min);
    all.bins_max = std::max(all.bins_max, range.bins_max);
    all.ducy_min = std::min(all.ducy_min, range.ducy_min);
    all.ducy_max = std::max(all.ducy_max, range.ducy_max);
    all.accels = std::max(all.accels, range.accels);
    all.accel_min = std::min(all.accel_min, range.accel_min);
    all.accel_max = std::max(all.accel_max, range.accel_max);
    all.motions = std::max(all.motions, range.motions);
    folds[range.range] += range.trials * std::max(range.accels, range.motions);
  }
  Json json = Json::array();
  for (const auto& [index, range] : joined) {
    json.push_back({{"periods", {range.period_min, range.period_max}},
                    {"bins", {range.bins_min, range.bins_max}},
                    {"ducys", {range.ducy_min, range.ducy_max}},
                    {"accels", {range.accel_min, range.accel_max}},
                    {"accelCount", range.accels},
                    {"motionCount", range.motions},
                    {"folds", folds[index]}});
  }
  return json;
}

Json peaks_json(const Findings& findings, std::span<const SeriesPeak> peaks) {
  Json json = Json::array();
  for (const SeriesPeak& row : thinned_peaks(peaks, std::ssize(findings.inputs), kMostPeaksDrawn)) {
    json.push_back({rounded(row.peak.period, 1e9), rounded(row.peak.snr, 100),
                    rounded(findings.header(row.series).dm.value_or(0), 1e4),
                    rounded(row.motion.accel, 1e3), rounded(row.peak.duty_cycle(), 1e5)});
  }
  return json;
}

Json periodogram_json(const Findings& findings) {
  if (findings.ranges.empty()) return {};
  Overview overview = findings.overview;
  if (overview.points.empty()) {  // no noise floor was needed, so there are only peaks to draw
    const auto best = std::ranges::max_element(findings.peaks, {},
                                               [](const SeriesPeak& row) { return row.peak.snr; });
    overview = best != findings.peaks.end() ? Overview{best->series, best->motion}
                                            : Overview{findings.ranges.front().series};
  }
  Json points = Json::array();
  for (const OverviewPoint& point : overview.points) {
    points.push_back({rounded(point.period, 1e9), rounded(point.snr, 100),
                      rounded(point.threshold, 100), point.range});
  }
  std::vector<SeriesPeak> peaks;
  for (const SeriesPeak& peak : findings.peaks) {
    if (peak.series == overview.series && peak.motion == overview.motion) peaks.push_back(peak);
  }
  Count trials = 0;
  for (const SearchedRange& range : findings.ranges) {
    if (range.series == overview.series) trials += range.trials;
  }
  return {{"dm", optional_json(findings.header(overview.series).dm)},
          {"accel", overview.motion.accel},
          {"trials", trials},
          {"points", std::move(points)},
          {"peaks", peaks_json(findings, peaks)}};
}

Json flag_map_json(const FlagMap& map) {
  const ThinnedFlags thinned = thinned_flags(map, kMostFlagRows);
  return {{"shares", array_json(thinned.shares, thinned.columns)},
          {"duration", map.block_length * static_cast<double>(map.blocks())},
          {"band", {thinned.band.min, thinned.band.max}}};
}

/// Seconds, in the trial that the overview is of, which may have been decimated.
double overview_tsamp(const Findings& findings) {
  const Overview& overview = findings.overview;
  for (const SearchedRange& range : findings.ranges) {
    const bool is_its = range.series == overview.series &&
                        (overview.points.empty() || range.range == overview.points.front().range);
    if (is_its && range.tsamp > 0) return range.tsamp;
  }
  return findings.header(overview.series).shape.tsamp;
}

Json noise_json(const Findings& findings) {
  const Overview& overview = findings.overview;
  const auto fits_log_axis = [](double value) { return std::isnormal(value) && value > 0; };
  Json points = Json::array();
  Extremes frequencies;
  for (const auto& [frequency, power, model] : overview.noise) {
    if (!fits_log_axis(frequency) || !fits_log_axis(power) || !fits_log_axis(model)) continue;
    points.push_back({frequency, power, model});
    frequencies.add(frequency);
  }
  if (points.empty()) return {};

  const auto lines_json = [&](const std::vector<Bounds<double>>& lines) {
    Json json = Json::array();
    for (const auto& [min, max] :
         thinned_lines(lines, {frequencies.min, frequencies.max}, kMostLinesDrawn)) {
      json.push_back({min, max});
    }
    return json;
  };
  const SeriesHeader& header = findings.header(overview.series);
  const auto row =
      std::ranges::find(findings.conditions, overview.series, &SeriesCondition::series);
  return {{"points", std::move(points)},
          {"dm", optional_json(header.dm)},
          {"file", text_json(header.path)},
          {"knee", row != findings.conditions.end() ? row->condition.knee : 0},
          {"named", lines_json(lines_as_sampled(findings.lines, 1 / overview_tsamp(findings)))},
          {"found", lines_json(findings.found_lines)}};
}

Json report_json(const Findings& findings, const Provenance& provenance, Count most_candidates,
                 const std::filesystem::path& folder, const std::string& data_folder) {
  const bool is_list = findings.kind == FindingsOf::shortlist;
  Json json{
      {"version", text_json(provenance.version)},
      {"backend", text_json(provenance.backend)},
      {"isStack", findings.kind == FindingsOf::stack},
      {"isShortlist", is_list},
      {"dataFolder", data_folder},
      {"members", members_json(findings.members)},
      {"settings", text_json(provenance.settings)},
      {"observation", observation_json(findings)},
      {"ranges", ranges_json(findings.ranges)},
      {"coverage", coverage_text(coverage_of(findings))},
      {"conditionedCount", findings.conditions.size()},
      {"conditioning", condition_text(summary_of(findings.conditions))},
      {"noise", noise_json(findings)},
      {"flagMap", findings.flag_map ? flag_map_json(*findings.flag_map) : Json()},
      {"suppressedModes", findings.suppressed_modes},
      {"singlePulseSnr", kSinglePulseSnr},
      {"periodogram", periodogram_json(findings)},
      {"peakCount", findings.peaks.size()},
      {"peaks", peaks_json(findings, findings.peaks)},
      {"candidateCount", findings.candidates.size()},
      {"unflaggedCount", std::ranges::count(findings.candidates, false, &Candidate::is_flagged)},
      {"candidates", Json::array()},
      {"hasBursts", findings.burst_search.has_value()},
      {"burstSearch", burst_search_text(findings)},
      {"burstCount", findings.bursts.size()},
      {"unflaggedBurstCount", std::ranges::count(findings.bursts, false, &Burst::is_flagged)},
      {"bursts", Json::array()},
      {"lineCount", findings.lines.size()},
      {"foundLineCount", findings.found_lines.size()},
      {"skippedCount", findings.skipped.size()},
      {"skipped", Json::array()}};
  if (is_list) {
    for (Count index = 0; index < std::min(most_candidates, std::ssize(findings.candidates));
         ++index)
      json["candidates"].push_back(data_folder.empty() ? page_json(findings, index, folder)
                                                       : row_json(findings, index));
  } else {
    for (const Count index : shown_candidates(findings.candidates, most_candidates))
      json["candidates"].push_back(page_json(findings, index, folder));
  }
  for (Count i = 0; i < std::min({most_candidates, kMostBursts, std::ssize(findings.bursts)}); ++i)
    json["bursts"].push_back(burst_page_json(findings, findings.bursts[i]));
  for (const SkippedInput& input : findings.skipped) {
    if (std::ssize(json["skipped"]) == kMostFilesListed) break;
    json["skipped"].push_back(
        {{"file", text_json(input.path)}, {"reason", text_json(input.reason)}});
  }
  if (const std::optional<FlagSummary>& flagged = findings.flagged) {
    json["flagged"] = {{"channels", {flagged->flagged_channels, flagged->channels}},
                       {"blocks", {flagged->flagged_blocks, flagged->blocks}},
                       {"share", flagged->share}};
  }
  return json;
}

/// With no "<", nothing in it can end its script element or start a comment.
std::string script_text(const Json& json) {
  return replace_all(json.dump(-1, ' ', false, Json::error_handler_t::replace), "<", "\\u003c");
}

}  // namespace

// In index.html, {{NAME}} stands for the file beside it, and {{data}} for the findings.
std::string report_html(const Findings& findings, const Provenance& provenance,
                        Count most_candidates, const std::filesystem::path& folder,
                        const std::string& data_folder) {
  const std::string page = "core/results/report/page/";
  std::string_view rest = embedded_text(page + "index.html");
  std::string html;
  for (std::size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const std::size_t close = rest.find("}}", open);
    const std::string name(rest.substr(open + 2, close - open - 2));
    html += rest.substr(0, open);
    if (name == "data") {
      html += script_text(report_json(findings, provenance, most_candidates, folder, data_folder));
    } else {
      html += embedded_text(page + name);
    }
    rest.remove_prefix(close + 2);
  }
  return html.append(rest);
}

void write_report(const Findings& findings, const Provenance& provenance, Count most_candidates,
                  const std::filesystem::path& folder, const std::filesystem::path& name,
                  FileSet& files) {
  OutputFile& page = files.file(name.string());
  if (findings.kind != FindingsOf::shortlist)
    return page.append(report_html(findings, provenance, most_candidates, folder));
  const NumberedFiles parts = report_parts(name.stem());
  page.append(report_html(findings, provenance, most_candidates, folder, parts.folder));

  const Count rows = std::min(most_candidates, std::ssize(findings.candidates));
  for (Count part = 0; part * kRowsInPart < rows; ++part) {
    Json details = Json::array();
    for (Count index = part * kRowsInPart; index < std::min((part + 1) * kRowsInPart, rows);
         ++index)
      details.push_back(page_json(findings, index, folder));
    // A page that is opened from a file may run scripts beside it, but not read other files.
    files.add(parts.name(part), "addDetails(" + script_text(details) + ");\n");
  }
}

}  // namespace pleat
