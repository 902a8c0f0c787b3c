#include "survey/shortlist/candyjar.hpp"

#include <erfa.h>
#include <erfam.h>
#include <fmt/chrono.h>
#include <fmt/format.h>

#include <map>
#include <nlohmann/json.hpp>
#include <set>

#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/common/coordinates.hpp"
#include "results/report/picture.hpp"
#include "results/result_files.hpp"
#include "timing/barycentre.hpp"
#include "timing/source_clock.hpp"

namespace pleat::shortlist {
namespace {

constexpr double kMjdOf1970 = 40587;
constexpr Count kFewestJarBeams = 7;  // CandyJar fails unless each has six neighbours

/// CandyJar shows those that start in one second together, on the map of one metafile.
struct JarPointing {
  Count number = 0;  // from 1; 0 until a row is in it
  std::time_t start = 0;
  std::map<Count, std::string> names;  // by member
};

double mjd_or_stand_in(const std::optional<double>& mjd) {
  return mjd > kDatedMjds.min && mjd < kDatedMjds.max ? *mjd : kUndatedMjd;
}

/// It takes a beam's number from the digits of its name.
std::string jar_beam_name(Count number) {
  return fmt::format("cfbf{:05}", number);
}

/// By the headers' numbers if those tell them apart, and else in order.
void name_beams(JarPointing& pointing, std::span<const Member> members) {
  std::set<Count> numbers;
  for (const auto& [member, name] : pointing.names) {
    if (const auto& beam = members[member].beam; beam >= 0 && beam < 100'000) numbers.insert(*beam);
  }
  Count next = 0;
  for (auto& [member, name] : pointing.names)
    name = jar_beam_name(numbers.size() == pointing.names.size() ? *members[member].beam : next++);
}

/// `starts` gets each member's key.
std::map<std::time_t, JarPointing> jar_pointings(std::span<const Member> members,
                                                 const BeamLayout& layout,
                                                 std::vector<std::time_t>& starts) {
  std::map<Count, double> mjds;  // by pointing
  for (std::size_t i = 0; i < members.size(); ++i) {
    const double mjd = mjd_or_stand_in(members[i].mjd);
    double& first = mjds.try_emplace(layout.pointings[i], mjd).first->second;
    first = std::min(first, mjd);
  }
  std::map<std::time_t, JarPointing> pointings;
  for (Count i = 0; i < std::ssize(members); ++i) {
    starts.push_back(std::llround((mjds[layout.pointings[i]] - kMjdOf1970) * kSecondsInDay));
    pointings[starts.back()].start = starts.back();
    pointings[starts.back()].names[i];
  }
  for (auto& [start, pointing] : pointings) name_beams(pointing, members);
  return pointings;
}

/// CandyJar knows no quotes, and takes any line with one of two words for the heading. So those
/// are spelt as in a URL, as is a first letter that would make a spreadsheet's formula.
std::string jar_field(std::string_view raw) {
  std::string text = printable(raw);
  for (const auto& [from, to] : {std::pair("%", "%25"),
                                 {",", "%2C"},
                                 {";", "%3B"},
                                 {"\"", "%22"},
                                 {"utc_start", "utc%5Fstart"},
                                 {"pointing_id", "pointing%5Fid"}})
    text = replace_all(text, from, to);
  if (text.find_first_of("=+-@ ") == 0) text.replace(0, 1, fmt::format("%{:02X}", int{text[0]}));
  return text;
}

/// Java reads neither "nan" nor an empty field.
std::string jar_number(double value) {
  return std::isfinite(value) ? fmt::format("{}", value + 0.0) : "NaN";
}

/// Hours and degrees, with a comma between them.
std::string jar_position(const Position& place) {
  return sexagesimal_text(place.ra / 15, 24) + "," + sexagesimal_text(place.dec, 360);
}

std::string metafile_text(const JarPointing& pointing, std::span<const Member> members,
                          const SeriesHeader& header, double width) {
  nlohmann::json beams;
  double sum[3] = {};
  for (const auto& [member, name] : pointing.names) {
    const Position place = members[member].position.value_or(Position());
    beams[name] = fmt::format("{},radec,{}", name, jar_position(place));
    double direction[3];
    eraS2c(place.ra * ERFA_DD2R, place.dec * ERFA_DD2R, direction);
    eraPpp(sum, direction, sum);
  }
  Position middle;
  eraC2s(sum, &middle.ra, &middle.dec);
  const std::string centre = jar_position({eraAnp(middle.ra) * ERFA_DR2D, middle.dec * ERFA_DR2D});
  for (Count number = 99'999; std::ssize(beams) < kFewestJarBeams; --number)
    beams.emplace(jar_beam_name(number), "padding,radec," + centre);

  const Band band = header.band.value_or(Band{header.top_frequency, header.top_frequency});
  const nlohmann::json shape{{"x", width / 2}, {"y", width / 2}, {"angle", 0}};
  const nlohmann::json meta{
      {"utc_start", fmt::format("{:%Y/%m/%d %H:%M:%S}", fmt::gmtime(pointing.start))},
      {"boresight", fmt::format("pointing{},radec,{}", pointing.number, centre)},
      {"beams", beams},
      {"beamshape", shape.dump()},
      {"centre_frequency", 1e6 * band.middle()},
      {"bandwidth", 1e6 * (band.highest - band.lowest + band.channel_width)},
      {"coherent_tsamp", header.shape.tsamp},
      {"incoherent_tsamp", header.shape.tsamp},
      // It asks for these, and shows none of them.
      {"project_name", ""},
      {"sb_id", ""},
      {"output_dir", ""}};
  return meta.dump(1) + "\n";
}

using JarRow = std::vector<std::pair<std::string, std::string>>;

/// The spin is that in the file's own times, which CandyJar's commands fold by.
void add_jar_spin(const Candidate& own, const SeriesHeader& header, JarRow& row) {
  const auto add = [&](const std::string& name, double searched, const Measurement& refined) {
    row.emplace_back(name + "_user", jar_number(searched));
    row.emplace_back(name + "_opt", jar_number(refined.value));
    row.emplace_back(name + "_opt_err", jar_number(std::isnan(refined.error) ? 0 : refined.error));
  };
  const Refinement& refined = *own.refined;
  const double f0 = 1 / refined.period.value;
  const double searched = own.motion.accel + header.followed.accel;
  const Measurement accel{refined.accel.value + header.followed.accel, refined.accel.error};
  add("f0", 1 / own.peak.period, {f0, refined.period.error * f0 * f0});
  add("f1", -searched / kSpeedOfLight / own.peak.period,
      {-f0 * accel.value / kSpeedOfLight, f0 * accel.error / kSpeedOfLight});
  add("acc", searched, accel);
  add("dm", header.dm.value_or(0), refined.dm);
}

JarRow jar_row(const Candidate& own, const SeriesHeader& header, Count rank, Count member,
               const JarPointing& pointing) {
  const Position place = header.position.value_or(Position());
  double longitude = NAN;
  double latitude = NAN;
  if (header.position)
    eraIcrs2g(place.ra * ERFA_DD2R, place.dec * ERFA_DD2R, &longitude, &latitude);
  const double mjd = mjd_or_stand_in(header.mjd);
  const double duration = header.shape.duration();
  JarRow row{{"pointing_id", fmt::to_string(pointing.number)},
             {"beam_id", fmt::to_string(member + 1)},
             {"beam_name", pointing.names.at(member)},
             {"source_name", jar_field(header.source.empty() ? header.observation : header.source)},
             {"ra", sexagesimal_text(place.ra / 15, 24)},
             {"dec", sexagesimal_text(place.dec, 360)},
             {"gl", jar_number(longitude * ERFA_DR2D)},
             {"gb", jar_number(latitude * ERFA_DR2D)},
             {"mjd_start", jar_number(mjd)},
             {"utc_start", fmt::format("{:%Y-%m-%dT%H:%M:%S}", fmt::gmtime(pointing.start))}};
  add_jar_spin(own, header, row);
  row.insert(row.end(), {{"sn_fft", fmt::format("{:.2f}", own.peak.snr)},
                         {"sn_fold", fmt::format("{:.2f}", own.refined->snr)},
                         {"pepoch", jar_number(mjd + duration / 2 / kSecondsInDay)},
                         // pleat has no model of the Galaxy's electrons.
                         {"maxdm_ymw16", "NaN"},
                         {"dist_ymw16", "NaN"},
                         {"png_path", candyjar_pictures().name(rank).filename()},
                         {"metafile_path", candyjar_metafiles().name(pointing.number).filename()},
                         {"filterbank_path", jar_field(header.path)},
                         {"candidate_tarball_path", ""},
                         {"tobs", jar_number(duration)}});
  return row;
}

void add_jar_line(const JarRow& row, std::string JarRow::value_type::*part, std::string& table) {
  for (const auto& field : row) table += field.*part + ',';
  table.back() = '\n';
}

}  // namespace

void add_candyjar(const Findings& findings, const BeamLayout& layout, int threads, FileSet& files) {
  std::vector<std::time_t> starts;
  std::map<std::time_t, JarPointing> pointings = jar_pointings(findings.members, layout, starts);
  Count numbered = 0;
  std::vector<Count> shown;
  std::string table;
  for (Count i = 0; i < std::ssize(findings.candidates); ++i) {
    const Candidate& own = findings.candidates[i];
    if (!own.refined || own.refined->profile.empty()) continue;
    const SeriesHeader& header = findings.header(own.series);
    const Count member = layout.beams[i];
    JarPointing& pointing = pointings.at(starts[member]);
    if (pointing.number == 0) {
      pointing.number = ++numbered;
      files.add(candyjar_metafiles().name(pointing.number),
                metafile_text(pointing, findings.members, header, layout.widths[member]));
    }
    const JarRow row = jar_row(own, header, i + 1, member, pointing);
    if (shown.empty()) add_jar_line(row, &JarRow::value_type::first, table);
    add_jar_line(row, &JarRow::value_type::second, table);
    shown.push_back(i);
  }
  if (shown.empty()) return log::warning("no row has a fold, so there is nothing for CandyJar");
  files.add(kCandyJarTable, table);
  add_pictures(findings, shown, {.is_square = true}, candyjar_pictures(), threads, files);
  log::info("CandyJar can open the {} rows that have a fold, in {}", shown.size(),
            (files.folder() / candyjar_pictures().folder).string());
}

}  // namespace pleat::shortlist
