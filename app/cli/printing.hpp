#pragma once

#include <nlohmann/json.hpp>

#include "base/timeline.hpp"
#include "verify/validation.hpp"

namespace pleat::app {

using Json = nlohmann::ordered_json;

void print_json(const Json& json);

template <typename T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

/// Such as 4.2 ms, 31 s or 2 h 10 min.
std::string duration_text(double seconds);
/// Such as 63 MiB or 2.5 GiB.
std::string size_text(Count bytes);

Json stages_json(const std::vector<StageTime>& stages);
void print_stages(const std::vector<StageTime>& stages);

Json validation_json(const Validation& validation);
void print_validation(const Validation& validation);

}  // namespace pleat::app
