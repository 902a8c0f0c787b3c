#include "config/key_uses.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

#include "base/errors.hpp"
#include "config/migration.hpp"

namespace pleat {
namespace {

struct CommandParts {
  std::string_view name;
  std::vector<Part> parts;
};

const std::vector<CommandParts>& command_parts() {
  using enum Part;
  static const std::vector search{input,   cleaning, look,    series,    frame,  scan,   bursts,
                                  sifting, naming,   folding, follow_up, report, machine};
  // The first look of `fold` and `dedisperse` is a scan too, but not one that their users steer.
  static const std::vector<CommandParts> commands{
      {"search", search},
      {"plan", search},
      {"stack",
       {input, cleaning, look, series, frame, scan, stack, sifting, naming, folding, report,
        machine}},
      {"completeness", {input, cleaning, look, series, frame, scan, sifting, folding, machine}},
      {"validate", {input, cleaning, series, frame, scan, bursts, machine}},
      {"fold", {input, cleaning, look, frame, folding, follow_up, report, machine}},
      {"dedisperse", {input, cleaning, look, series, machine}},
      {"merge", {sifting, naming, folding, follow_up, report}},
      {"report", {report}},
      {"bench", {cleaning, series, scan, bursts, machine}},
      {"tune", {cleaning, series, scan, bursts, machine}}};
  return commands;
}

}  // namespace

KeyUse use_of_key(const std::string& key) {
  if (key == "ranges") return {Part::series};
  if (key == "plain") return {Part::cleaning};
  refuse_retired_key(key);
  return find_config_key(key).use;
}

bool does_part(std::string_view command, Part part) {
  const auto found = std::ranges::find(command_parts(), command, &CommandParts::name);
  return found != command_parts().end() && std::ranges::count(found->parts, part) > 0;
}

void require_read_by(std::string_view command, const std::string& key) {
  const Part part = use_of_key(key).part;
  if (does_part(command, part)) return;
  std::vector<std::string_view> others;
  for (const CommandParts& other : command_parts()) {
    if (does_part(other.name, part)) others.push_back(other.name);
  }
  const bool is_searched = command == "merge" || command == "report";
  throw InputError("{} does not apply to `{}`{}; it is for {}", key, command,
                   is_searched ? ", as it needs a new search" : "", fmt::join(others, ", "));
}

std::optional<std::string_view> lacking_method(Need need, const Settings& settings) {
  const bool is_direct = settings.method == Method::direct;
  if (need == Need::tree && settings.method.value_or(Method::ffa) != Method::ffa)
    return "--method ffa";
  if (need == Need::direct && !is_direct) return "--method direct";
  if (need == Need::raw_power && !(is_direct && settings.direct.noise == NoiseModel::power))
    return "--method direct with direct.noise=power";
  if (need == Need::refinement && settings.refine.candidates == 0) return "refinement";
  return std::nullopt;
}

bool suits_backend(Need need, std::string_view backend) {
  return need == Need::opencl ? backend == "opencl" : need != Need::cpu || backend == "cpu";
}

}  // namespace pleat
