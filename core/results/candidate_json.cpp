#include "results/candidate_json.hpp"

#include "model/burst_columns.hpp"

namespace pleat {

nlohmann::ordered_json candidate_json(const Findings& findings, const Candidate& candidate) {
  constexpr std::string_view kRefined = "refined_";
  nlohmann::ordered_json json;
  nlohmann::ordered_json refined;
  const auto add = [&](const Column& column, const auto& get, const auto& /*set*/) {
    if (column.is(Column::kStoredOnly)) return;
    nlohmann::ordered_json value = get(candidate);
    if (column.is(Column::kZeroIsNone) && value == 0) value = nullptr;
    const std::string name = column.name;
    if (name.starts_with(kRefined)) {
      refined[name.substr(kRefined.size())] = std::move(value);
    } else {
      (name == "log10_false_alarm" ? refined : json)[name] = std::move(value);
    }
  };
  list_candidate_columns(add, findings);
  json["refined"] = candidate.refined ? std::move(refined) : nullptr;
  return json;
}

nlohmann::ordered_json burst_json(const Findings& findings, const Burst& burst) {
  nlohmann::ordered_json json;
  const auto add = [&](const Column& column, const auto& get, const auto& /*set*/) {
    if (column.is(Column::kStoredOnly)) return;
    nlohmann::ordered_json& value = json[column.name] = get(burst);
    if (column.is(Column::kZeroIsNone) && value == 0) value = nullptr;
  };
  list_burst_columns(add, findings);
  return json;
}

}  // namespace pleat
