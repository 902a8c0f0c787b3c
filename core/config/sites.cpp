#include "config/sites.hpp"

#include <yaml-cpp/yaml.h>

#include <map>

#include "base/embedded.hpp"
#include "base/errors.hpp"
#include "base/text.hpp"
#include "timing/barycentre.hpp"

namespace pleat {
namespace {

constexpr Bounds<double> kEarthRadii{6.34e6, 6.40e6};  // metres
constexpr double kHighestSite = 1e4;

std::map<std::string, Site> read_sites() {
  std::map<std::string, Site> sites;
  for (const auto& entry : YAML::Load(std::string(embedded_text("configs/observatories.yaml")))) {
    for (const auto& name : entry["names"]) {
      sites[plain_name(name.Scalar())] = {entry["xyz"].as<std::array<double, 3>>(),
                                          entry["dish"].as<double>(0),
                                          entry["code"].as<std::string>("")};
    }
  }
  return sites;
}

}  // namespace

std::optional<Site> site_named(std::string_view name) {
  static const std::map<std::string, Site> sites = read_sites();
  const auto found = sites.find(plain_name(std::string(name)));
  return found == sites.end() ? std::nullopt : std::optional(found->second);
}

Site parse_site(std::string_view text) {
  if (const std::optional<Site> site = site_named(text)) return *site;
  std::vector<double> numbers;
  for (const std::string_view part : nonempty_pieces(text, ",;: "))
    numbers.push_back(parse_number(part).value_or(NAN));
  if (numbers.size() == 2) numbers.push_back(0);
  if (numbers.size() == 3) {
    const double radius = std::hypot(numbers[0], numbers[1], numbers[2]);
    if (radius > kEarthRadii.min && radius < kEarthRadii.max)
      return {{numbers[0], numbers[1], numbers[2]}};
    if (std::abs(numbers[0]) <= 360 && std::abs(numbers[1]) <= 90 &&
        std::abs(numbers[2]) <= kHighestSite)
      return site_at(numbers[0], numbers[1], numbers[2]);
  }
  throw InputError(
      "'{}' is not an observatory that pleat knows, nor LONGITUDE,LATITUDE,HEIGHT in degrees east, "
      "degrees north and metres, nor X,Y,Z in metres",
      text);
}

}  // namespace pleat
