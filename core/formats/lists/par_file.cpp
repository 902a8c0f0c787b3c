#include "formats/lists/par_file.hpp"

#include <fmt/ranges.h>

#include <map>
#include <numbers>
#include <set>

#include "base/errors.hpp"
#include "base/files/text_lines.hpp"
#include "base/log.hpp"
#include "base/text.hpp"
#include "formats/common/coordinates.hpp"
#include "timing/barycentre.hpp"

namespace pleat {
namespace {

constexpr double kRadiansInDegree = std::numbers::pi / 180;
constexpr double kTcbRate = 1 + 1.55051979176e-8;  // against TDB
constexpr double kTcbAgreed = 43144.0003725;       // MJD
constexpr double kMostEccentricity = 0.999;
constexpr double kMostOrbitalSpeed = 0.01;  // of light's
constexpr std::size_t kMostParameters = 10'000;

/// These say how a model was fitted, and move no pulse.
constexpr std::string_view kBookkeeping =
    " chi2 chi2r clk clock dilatefreq dmdata dmepoch ecl ephem ephver finish info mode nits ntoa "
    "posepoch psr psrb psrj start t2cmethod timeeph tres tzrfrq tzrmjd tzrsite ";

class ParReader {
 public:
  explicit ParReader(const std::string& path) : path_(path) {
    TextLines lines(path);
    Cells cells;
    while (const auto line = lines.next()) {
      split_cells(*line, ' ', cells);
      if (cells.size() < 2 || cells[0] == "C") continue;
      const std::string key = lowercase(std::string(cells[0]));
      const auto [entry, is_new] = values_.try_emplace(key, cells[1]);
      if (!is_new && entry->second != cells[1]) repeated_.insert(key);
      if (values_.size() > kMostParameters) lines.refuse("this is too long for an ephemeris");
    }
  }

  TimingModel read() && {
    TimingModel model{.name = text({"psrj", "psr", "psrb"}), .dm = number({"dm"})};
    read_position(model);
    read_spin(model);
    read_orbit(model.orbit);
    if (model.f0 == 0 && model.orbit.period == 0)
      refuse("is no ephemeris: it has neither F0 nor P0, and no orbit");
    if (model.dm.value_or(0) < 0) refuse("DM is negative");
    const std::string units = lowercase(text({"units"}));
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

  static std::string capitals(std::string key) {
    std::ranges::transform(key, key.begin(), [](unsigned char own) { return std::toupper(own); });
    return key;
  }

  /// Of the first of the keys that is there. Empty if none is.
  std::string text(Keys keys) {
    used_.insert(keys.begin(), keys.end());
    for (const char* key : keys) {
      if (repeated_.contains(key)) refuse(capitals(key) + " is given twice, with different values");
      if (values_.contains(key)) return values_.at(key);
    }
    return "";
  }

  /// Fortran's exponents, and an error in brackets, are allowed.
  std::optional<double> number(Keys keys) {
    const std::string given = text(keys);
    if (given.empty()) return {};
    std::string plain = lowercase(given);
    std::ranges::replace(plain, 'd', 'e');
    if (const std::size_t open = plain.find('('); open != std::string::npos)
      plain.erase(open, plain.find(')') + 1 - open);
    const std::optional<double> value = parse_number(plain);
    if (!value) refuse(fmt::format("{} is '{:.40}', not a number", capitals(*keys.begin()), given));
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
    const std::string ra = text({"raj", "ra"});
    const std::string dec = text({"decj", "dec"});
    const auto longitude = number({"elong", "lambda"});
    const auto latitude = number({"elat", "beta"});
    if (!ra.empty() || !dec.empty()) {
      if (!parse_sexagesimal(ra) || !parse_sexagesimal(dec)) refuse("RAJ and DECJ are no position");
      model.position = parse_position(ra, dec);
    } else if (longitude && latitude) {
      model.position = from_ecliptic(*longitude, *latitude);
    }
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
    model.epoch = slows ? needed({"pepoch"}, "spin-down") : number({"pepoch"}).value_or(0);
  }

  void read_orbit(KeplerOrbit& orbit) {
    const auto frequency = number({"fb0"});
    if (text({"binary"}).empty() && !frequency && !number({"pb"})) return;
    orbit.period = frequency ? 1 / *frequency : kSecondsInDay * needed({"pb"}, "an orbit");
    orbit.size = needed({"a1"}, "an orbit");
    orbit.period_rate =
        small_rate({"pbdot"}) - number({"fb1"}).value_or(0) * orbit.period * orbit.period;
    orbit.size_rate = small_rate({"a1dot", "xdot"});
    if (const auto node = number({"tasc"}); node && (number({"eps1", "eps2"}) || !number({"t0"}))) {
      const double along = number({"eps2"}).value_or(0);
      const double across = number({"eps1"}).value_or(0);
      orbit.eccentricity = std::hypot(along, across);
      orbit.periastron = std::atan2(across, along);
      orbit.epoch =
          *node + orbit.periastron / (2 * std::numbers::pi) * orbit.period / kSecondsInDay;
    } else {
      orbit.epoch = needed({"t0"}, "an orbit without TASC");
      orbit.eccentricity = number({"ecc", "e"}).value_or(0);
      orbit.periastron = kRadiansInDegree * number({"om"}).value_or(0);
      orbit.periastron_rate =
          kRadiansInDegree * number({"omdot"}).value_or(0) / (365.25 * kSecondsInDay);
    }
    if (!(orbit.eccentricity >= 0 && orbit.eccentricity <= kMostEccentricity))
      refuse(fmt::format("the eccentricity must be from 0 to {}", kMostEccentricity));
    if (!(orbit.period > 0 && orbit.size >= 0 &&
          2 * std::numbers::pi * orbit.size < kMostOrbitalSpeed * orbit.period))
      refuse("PB and A1 are impossible, or give over a hundredth of the speed of light");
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
    for (const auto& [key, value] : values_) {
      if (used_.contains(key) || kBookkeeping.find(' ' + key + ' ') != std::string_view::npos ||
          parse_number(value) == 0 || value == "N")
        continue;
      const std::size_t digits = key.find_last_not_of("0123456789") + 1;
      const bool is_numbered = digits > 0 && digits < key.size() && key[digits - 1] == '_';
      ignored.insert(capitals(is_numbered ? key.substr(0, digits) + '*' : key));
    }
    if (!ignored.empty()) log::warning("{}: ignored {}", path_, fmt::join(ignored, ", "));
  }

  std::string path_;
  std::map<std::string, std::string> values_;  // by key, in lower case
  std::set<std::string> repeated_;
  std::set<std::string> used_;
};

}  // namespace

TimingModel read_par_file(const std::string& path) {
  return ParReader(path).read();
}

}  // namespace pleat
