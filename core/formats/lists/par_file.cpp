#include "formats/lists/par_file.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numbers>
#include <set>

#include "base/errors.hpp"
#include "base/files/text_lines.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "base/time_units.hpp"
#include "formats/common/coordinates.hpp"
#include "timing/barycentre.hpp"

namespace pleat {
namespace {

constexpr double kRadiansInDegree = std::numbers::pi / 180;
constexpr double kDegreeInYear = kRadiansInDegree / (365.25 * kSecondsInDay);  // radians a second
constexpr double kSunSeconds = 4.925490947e-6;  // its mass, times G over the cube of c
constexpr double kLatestMjd = 1e6;
constexpr double kTcbRate = 1 + 1.55051979176e-8;  // against TDB
constexpr double kTcbAgreed = 43144.0003725;       // MJD
constexpr double kMostEccentricity = 0.999;
constexpr double kMostOrbitalSpeed = 0.01;  // of light's
constexpr std::size_t kMostParameters = 10'000;

/// These say how a model was fitted, and move no pulse.
constexpr std::string_view kBookkeeping =
    " chi2 chi2r clk clock dilatefreq dmdata dmepoch ecl ephem ephver finish info mode nits ntoa "
    "posepoch psr psrb psrj start t2cmethod timeeph tres tzrfrq tzrmjd tzrsite ";

/// With plain spaces and minus signs for those that come with text from a web page or a PDF.
std::string as_typed(std::string line) {
  constexpr std::pair<std::string_view, std::string_view> kLookalikes[] = {
      {"\u00a0", " "}, {"\u2002", " "}, {"\u2003", " "}, {"\u2007", " "}, {"\u2009", " "},
      {"\u202f", " "}, {"\u3000", " "}, {"\u200b", ""},  {"\u2212", "-"}, {"\u2013", "-"}};
  for (const auto& [odd, plain] : kLookalikes) line = replace_all(line, odd, plain);
  return line;
}

/// A key's line.
struct ParEntry {
  Count line = 0;
  std::vector<std::string> cells;  // the value, and then perhaps a flag, an error and a reference
};

class ParReader {
 public:
  explicit ParReader(const std::string& path) : path_(path) {
    TextLines lines(path);
    while (const auto line = lines.next()) {
      const std::string_view remark = trim(lines.comment());
      is_local_ |= remark.starts_with(kLocalRemark) || remark.starts_with(kUndatedRemark);
      take(as_typed(std::string(*line)), lines);
      if (entries_.size() > kMostParameters) lines.refuse("this is too long for an ephemeris");
    }
  }

  TimingModel read() && {
    TimingModel model{
        .name = text({"psrj", "psr", "psrb"}), .dm = number({"dm"}), .is_local = is_local_};
    read_spin(model);
    read_position(model);
    read_orbit(model.orbit);
    if (model.f0 == 0 && model.orbit.period == 0)
      refuse("is no ephemeris: it has neither F0 nor P0, and no orbit");
    if (model.dm.value_or(0) < 0) refuse("DM is negative");
    const std::string units = lowercase(text({"units"}));
    if (!units.empty() && units != "tdb" && units != "tcb" && units != "si")
      refuse("units", "is neither TDB nor TCB");
    if (units.empty() && text({"ephver"}).empty() && model.orbit.period > 0)
      log::warning("{}: has no UNITS, so it is taken as TDB, as PINT does; tempo2 takes TCB",
                   path_);
    if (units == "tcb" || units == "si" || (units.empty() && text({"ephver"}) == "5"))
      from_tcb(model);
    warn_of_the_rest();
    return model;
  }

 private:
  using Keys = std::initializer_list<const char*>;

  [[noreturn]] void refuse(std::string_view cause) const {
    throw InputError("{}: {}", path_, cause);
  }

  [[noreturn]] void refuse(const std::string& key, std::string_view cause) const {
    const ParEntry& entry = entries_.at(key);
    throw InputError("{}: line {}: {} '{:.60}' {}", path_, entry.line, capitals(key),
                     fmt::format("{}", fmt::join(entry.cells, " ")), cause);
  }

  static std::string capitals(std::string key) {
    std::ranges::transform(key, key.begin(), [](unsigned char own) { return std::toupper(own); });
    return key;
  }

  void take(std::string_view line, const TextLines& lines) {
    line = trim(line);
    const auto is_word = [](unsigned char own) { return std::isalnum(own) != 0 || own == '_'; };
    const std::size_t length = std::ranges::find_if_not(line, is_word) - line.begin();
    if (std::ranges::none_of(line, is_word) || line.substr(0, length) == "C" ||
        line.starts_with('!'))
      return;
    if (length == 0) lines.refuse(fmt::format("'{:.60}' does not start with a key", line));
    const std::string key = lowercase(std::string(line.substr(0, length)));
    line = line.substr(0, line.find('!'));
    line.remove_prefix(std::min(line.find_first_not_of(" \t=:,;", length), line.size()));
    Cells cells;
    split_cells(line, ' ', cells);
    const ParEntry own{lines.number(), {cells.begin(), cells.end()}};
    const auto [entry, is_new] = entries_.try_emplace(key, own);
    if (!is_new && value_of(entry->second) != value_of(own)) repeated_.insert(key);
  }

  static std::string value_of(const ParEntry& entry) {
    return entry.cells.empty() ? "" : entry.cells.front();
  }

  /// The first of the keys that is there. Empty if none is.
  std::string key_among(Keys keys) {
    used_.insert(keys.begin(), keys.end());
    for (const char* key : keys) {
      if (repeated_.contains(key)) refuse(key, "is given twice, with different values");
      if (entries_.contains(key)) return key;
    }
    return "";
  }

  std::string text(Keys keys) {
    const std::string key = key_among(keys);
    return key.empty() ? "" : value_of(entries_.at(key));
  }

  /// Fortran's exponents, and an error in brackets, are allowed.
  static std::optional<double> par_number(std::string text) {
    text = lowercase(std::move(text));
    std::ranges::replace(text, 'd', 'e');
    if (const std::size_t open = text.find('('); open != std::string::npos)
      text.erase(open, text.find(')') + 1 - open);
    return parse_number(text);
  }

  /// Refuses what follows the first `used` cells if it might be more of the value, or its unit.
  void check_rest(const std::string& key, std::size_t used) const {
    const std::span rest = std::span(entries_.at(key).cells).subspan(used);
    std::vector<double> numbers;
    bool is_harmless = true;
    for (const std::string& cell : rest) {
      const std::string word = lowercase(cell);
      // psrcat cites a paper as hlk+04 or tmc93.
      const bool is_reference = word.size() > 2 &&
                                std::isalpha(static_cast<unsigned char>(word[0])) != 0 &&
                                word.find_first_of("0123456789") != std::string::npos &&
                                !par_number("1" + word) && !word.starts_with("x10");
      const bool is_own_unit = word == "hz" || (key == "p0" && word == "s") ||
                               (key == "pb" && seconds_in(word) == kSecondsInDay);
      if (const auto value = par_number(word)) {
        numbers.push_back(*value);
      } else {
        is_harmless &= is_reference || is_own_unit || word == "y" || word == "n" || word == "±" ||
                       word == "+/-";
      }
    }
    const auto is_flag = [](double value) { return value == 0 || value == 1 || value == 2; };
    if (!is_harmless || numbers.size() > 2 || (numbers.size() == 2 && !is_flag(numbers[0])))
      refuse(key, "has more than a value, a flag and an error");
  }

  std::optional<double> number(Keys keys) {
    const std::string key = key_among(keys);
    if (key.empty()) return {};
    const std::optional<double> value = par_number(value_of(entries_.at(key)));
    if (!value) refuse(key, "is not a number");
    check_rest(key, 1);
    return value;
  }

  /// An MJD.
  std::optional<double> date(const char* key) {
    const std::optional<double> value = number({key});
    if (std::abs(value.value_or(0)) > kLatestMjd) refuse(key, "is not an MJD");
    return value;
  }

  /// In the unit of its first field. The fields may have spaces between them.
  std::optional<double> angle(Keys keys, double most) {
    const std::string key = key_among(keys);
    if (key.empty()) return {};
    const std::vector<std::string>& cells = entries_.at(key).cells;
    const bool is_spaced = value_of(entries_.at(key)).find_first_of(":.") == std::string::npos;
    const std::size_t fields = std::min<std::size_t>(is_spaced ? 3 : 1, cells.size());
    std::string text = fmt::format("{}", fmt::join(std::span(cells).first(fields), ":"));
    if (text.ends_with(')')) text.erase(std::min(text.find('('), text.size()));
    const std::optional<double> value = parse_sexagesimal(text);
    if (!value || std::abs(*value) > most || (most == 24 && *value < 0))
      refuse(key, fmt::format("is not of the form {}:mm:ss", most == 24 ? "hh" : "dd"));
    check_rest(key, fields);
    return value;
  }

  double needed(Keys keys, std::string_view by) {
    const std::optional<double> value = number(keys);
    if (!value) refuse(fmt::format("{} needs {}, which is missing", by, capitals(*keys.begin())));
    return *value;
  }

  /// TEMPO writes these in units of 1e-12, and the others tell that by their size.
  double small_rate(Keys keys) {
    const double value = number(keys).value_or(0);
    return std::abs(value) > 1e-7 ? 1e-12 * value : value;
  }

  void read_position(TimingModel& model) {
    const auto hours = angle({"raj", "ra"}, 24);
    const auto degrees = angle({"decj", "dec"}, 90);
    const auto longitude = number({"elong", "lambda"});
    const auto latitude = number({"elat", "beta"});
    if (hours.has_value() != degrees.has_value()) refuse("RAJ and DECJ must both be given");
    if (longitude.has_value() != latitude.has_value()) refuse("ELONG and ELAT must both be given");
    if (hours && degrees) {
      model.position = checked_position(15 * *hours, *degrees);
      model.drift = drift_of({"pmra"}, {"pmdec"}, *degrees);
    } else if (longitude && latitude) {
      constexpr double kDays = 1000;
      const Position now = model.position.emplace(from_ecliptic(*longitude, *latitude));
      const Position drift = drift_of({"pmelong", "pmlambda"}, {"pmelat", "pmbeta"}, *latitude);
      const Position then =
          from_ecliptic(*longitude + kDays * drift.ra, *latitude + kDays * drift.dec);
      model.drift = {std::remainder(then.ra - now.ra, 360) / kDays, (then.dec - now.dec) / kDays};
    }
    if (!model.position || model.drift == Position()) return;
    const double epoch = number({"posepoch", "pepoch"}).value_or(0);
    if (!(epoch > 0 && epoch < kLatestMjd)) refuse("its proper motion needs a POSEPOCH, as an MJD");
    if (model.epoch == 0) model.epoch = epoch;
    model.position = moved(*model.position, model.drift, model.epoch - epoch);
  }

  Position drift_of(Keys along, Keys across, double latitude) {
    constexpr double kFastest = 1e5;  // mas a year; ten times Barnard's star
    const Position stated{number(along).value_or(0), number(across).value_or(0)};
    if (!(std::hypot(stated.ra, stated.dec) < kFastest)) refuse("its proper motion is impossible");
    return {kMilliarcsecondInYear * stated.ra / std::cos(kRadiansInDegree * latitude),
            kMilliarcsecondInYear * stated.dec};
  }

  void read_spin(TimingModel& model) {
    const auto f0 = number({"f0", "f"});
    const auto p0 = number({"p0", "p"});
    if (!f0 && !p0) return;
    model.f0 = f0 ? *f0 : 1 / *p0;
    if (!(model.f0 > 1e-15 && model.f0 < 1e15)) refuse("F0 or P0 is impossible");
    // TEMPO's P1 is in units of 1e-15. No pulsar's is near 1e-7.
    double p1 = number({"p1", "pdot"}).value_or(0);
    if (std::abs(p1) > 1e-7) p1 *= 1e-15;
    model.f1 = number({"f1"}).value_or(-p1 * model.f0 * model.f0);
    model.f2 = number({"f2"}).value_or(0);
    model.f3 = number({"f3"}).value_or(0);
    const bool slows = model.f1 != 0 || model.f2 != 0 || model.f3 != 0;
    if (slows) needed({"pepoch"}, "spin-down");
    model.epoch = date("pepoch").value_or(0);
  }

  void read_orbit(KeplerOrbit& orbit) {
    const auto frequency = number({"fb0"});
    if (text({"binary"}).empty() && !frequency && !number({"pb"})) return;
    orbit.period = frequency ? 1 / *frequency : kSecondsInDay * needed({"pb"}, "an orbit");
    orbit.size = needed({"a1"}, "an orbit");
    orbit.period_rate =
        small_rate({"pbdot"}) - number({"fb1"}).value_or(0) * orbit.period * orbit.period;
    orbit.size_rate = small_rate({"a1dot", "xdot"});
    if (const auto node = date("tasc"); node && (number({"eps1", "eps2"}) || !date("t0"))) {
      const double along = number({"eps2"}).value_or(0);
      const double across = number({"eps1"}).value_or(0);
      orbit.eccentricity = std::hypot(along, across);
      orbit.periastron = std::atan2(across, along);
      orbit.epoch =
          *node + orbit.periastron / (2 * std::numbers::pi) * orbit.period / kSecondsInDay;
    } else {
      needed({"t0"}, "an orbit without TASC");
      orbit.epoch = date("t0").value_or(0);
      orbit.gamma = number({"gamma"}).value_or(0);
      orbit.eccentricity = number({"ecc", "e"}).value_or(0);
      orbit.periastron = kRadiansInDegree * number({"om"}).value_or(0);
      orbit.periastron_rate = kDegreeInYear * number({"omdot"}).value_or(0);
    }
    if (!(orbit.eccentricity >= 0 && orbit.eccentricity <= kMostEccentricity))
      refuse(fmt::format("the eccentricity must be from 0 to {}", kMostEccentricity));
    if (!(orbit.period > 0 && orbit.size >= 0 &&
          2 * std::numbers::pi * orbit.size < kMostOrbitalSpeed * orbit.period))
      refuse("PB and A1 are impossible, or give over a hundredth of the speed of light");
    if (lowercase(text({"binary"})) == "ddgr") derive_from_masses(orbit);
  }

  /// By general relativity. What the file gives for these is only what a fit derived.
  void derive_from_masses(KeplerOrbit& orbit) {
    const double total = kSunSeconds * needed({"mtot"}, "BINARY DDGR");
    const double companion = kSunSeconds * needed({"m2"}, "BINARY DDGR");
    if (!(companion > 0 && companion < total)) refuse("m2", "is not between 0 and MTOT");
    const double pulsar = total - companion;
    const double rate = 2 * std::numbers::pi / orbit.period;
    const double speed = std::cbrt(total * rate);  // of the relative orbit, over light's
    const double e2 = orbit.eccentricity * orbit.eccentricity;
    orbit.periastron_rate =
        3 * rate * speed * speed / (1 - e2) + kDegreeInYear * number({"xomdot"}).value_or(0);
    orbit.gamma = orbit.eccentricity / rate * speed * speed * companion * (pulsar + 2 * companion) /
                  (total * total);
    const double enhancement = (1 + 73.0 / 24 * e2 + 37.0 / 96 * e2 * e2) / std::pow(1 - e2, 3.5);
    orbit.period_rate = -192 * std::numbers::pi / 5 * std::pow(speed, 5) * enhancement * pulsar *
                            companion / (total * total) +
                        small_rate({"xpbdot"});
  }

  static void from_tcb(TimingModel& model) {
    for (double* epoch : {&model.epoch, &model.orbit.epoch})
      *epoch = kTcbAgreed + (*epoch - kTcbAgreed) / kTcbRate;
    model.f0 *= kTcbRate;
    model.f1 *= kTcbRate * kTcbRate;
    model.orbit.period /= kTcbRate;
    model.orbit.size /= kTcbRate;
  }

  /// Numbered families, such as DMX_0001, are named once.
  void warn_of_the_rest() const {
    std::set<std::string> ignored;
    for (const auto& [key, entry] : entries_) {
      const std::string value = value_of(entry);
      if (used_.contains(key) || is_among(kBookkeeping, key) || parse_number(value) == 0 ||
          value == "N")
        continue;
      const std::size_t digits = key.find_last_not_of("0123456789") + 1;
      const bool is_numbered = digits > 0 && digits < key.size() && key[digits - 1] == '_';
      ignored.insert(capitals(is_numbered ? key.substr(0, digits) + '*' : key));
    }
    if (!ignored.empty()) log::warning("{}: ignored {}", path_, fmt::join(ignored, ", "));
  }

  std::string path_;
  bool is_local_ = false;
  std::map<std::string, ParEntry> entries_;  // by key, in lower case
  std::set<std::string> repeated_;
  std::set<std::string> used_;
};

}  // namespace

TimingModel read_par_file(const std::string& path) {
  return ParReader(path).read();
}

}  // namespace pleat
