#pragma once

#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "base/errors.hpp"
#include "base/numbers.hpp"

namespace pleat::records {

// Structs to and from CBOR, with a name on every field. A reader passes over fields that it does
// not know, and leaves those that are absent at their defaults. docs/developers/stored-formats.md
// has the rules.
//
// A struct T takes part through list_fields(field, Of<T>), which calls field(name, &T::member).

using Json = nlohmann::json;
template <typename T>
struct Of {};

/// A record's name, and the version of its meaning. Adding a field needs no new version.
struct Kind {
  const char* name;
  Count version;
};

/// Starts with CBOR's own mark.
std::string to_bytes(const Json& json);
[[nodiscard]] bool is_tagged(std::string_view bytes);
/// Throws an InputError if they are damaged.
Json from_bytes(std::string_view bytes);
/// Throws an InputError unless the record is of this kind, and of a version that can be read.
void require_kind(const Json& record, const Kind& kind);
[[noreturn]] void refuse_damaged();

/// Text is kept as bytes, as a path need not be UTF-8. Numbers get the tags of RFC 8746.
template <typename T>
Json packed_array(std::span<const T> values) {
  const auto* first = reinterpret_cast<const std::uint8_t*>(values.data());
  std::vector<std::uint8_t> bytes(first, first + values.size_bytes());
  if constexpr (sizeof(T) == 1) return Json::binary(std::move(bytes));
  static_assert(sizeof(T) == 1 || std::is_floating_point_v<T> || std::is_same_v<T, Count>);
  return Json::binary(std::move(bytes), std::is_integral_v<T> ? 79 : sizeof(T) == 4 ? 85 : 86);
}

/// CBOR's tag for bytes that are CBOR themselves. A long list of them takes far less memory than
/// one of parsed items.
constexpr int kEmbedded = 24;
Json parse_embedded(const Json& item);

template <typename T>
concept Optional = requires(T value) {
  value.has_value();
};
template <typename T>
concept ListOfNumbers = std::is_arithmetic_v<std::ranges::range_value_t<T>>;
/// Rows of plain numbers are kept column by column.
template <typename T>
concept Table = !ListOfNumbers<T> && std::is_trivially_copyable_v<std::ranges::range_value_t<T>>;

template <typename T>
Json pack(const T& value) {
  Json json;
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    json = value;
  } else if constexpr (Optional<T>) {
    if (value) json = pack(*value);
  } else if constexpr (ListOfNumbers<T>) {
    json = packed_array<typename T::value_type>(value);
  } else if constexpr (Table<T>) {
    using Row = typename T::value_type;
    const auto add_column = [&]<typename Value>(const char* name, Value Row::*member) {
      std::vector<Value> column(value.size());
      std::ranges::transform(value, column.begin(), member);
      json[name] = pack(column);
    };
    list_fields(add_column, Of<Row>());
  } else if constexpr (std::ranges::range<T>) {
    json = Json::array();
    for (const auto& item : value) {
      Json packed = pack(item);
      json.push_back(packed.is_object() ? Json::binary(Json::to_cbor(packed), kEmbedded)
                                        : std::move(packed));
    }
  } else {
    list_fields([&](const char* name, auto member) { json[name] = pack(value.*member); }, Of<T>());
  }
  return json;
}

/// Throws a Json::exception where a field is of another type.
template <typename T>
void unpack(const Json& json, T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    json.get_to(value);
  } else if constexpr (Optional<T>) {
    value = json.is_null() ? T() : T(typename T::value_type{});
    if (value) unpack(json, *value);
  } else if constexpr (ListOfNumbers<T>) {
    const auto& bytes = json.get_binary();
    value.resize(bytes.size() / sizeof(typename T::value_type));
    if (!value.empty()) std::memcpy(value.data(), bytes.data(), std::span(value).size_bytes());
  } else if constexpr (Table<T>) {
    using Row = typename T::value_type;
    value.clear();
    const auto read_column = [&]<typename Value>(const char* name, Value Row::*member) {
      if (!json.contains(name)) return;
      std::vector<Value> column;
      unpack(json.at(name), column);
      if (!value.empty() && value.size() != column.size()) refuse_damaged();
      value.resize(column.size());
      for (std::size_t i = 0; i < column.size(); ++i) value[i].*member = column[i];
    };
    list_fields(read_column, Of<Row>());
  } else if constexpr (std::ranges::range<T>) {
    value.clear();
    for (const Json& item : json.get_ref<const Json::array_t&>())
      unpack(item, value.emplace_back());
  } else if (json.is_binary()) {
    unpack(parse_embedded(json), value);
  } else {
    if (!json.is_object()) refuse_damaged();
    const auto read_field = [&](const char* name, auto member) {
      if (json.contains(name)) unpack(json.at(name), value.*member);
    };
    list_fields(read_field, Of<T>());
  }
}

template <typename T>
std::string write_record(const Kind& kind, const T& value) {
  Json json = pack(value);
  json.update({{"record", kind.name}, {"version", kind.version}});
  return to_bytes(json);
}

/// Looks at the version before any field. Throws an InputError.
template <typename T>
T read_record(const Kind& kind, const Json& record) {
  require_kind(record, kind);
  T value{};
  try {
    unpack(record, value);
  } catch (const Json::exception&) {
    refuse_damaged();
  }
  return value;
}

}  // namespace pleat::records
