#pragma once

#include <algorithm>
#include <span>

#include "base/errors.hpp"
#include "base/files/hdf5_access.hpp"
#include "model/burst_columns.hpp"
#include "results/results_tables.hpp"

// Attributes, arrays and tables of columns in an HDF5 file, whose lock the caller holds.
namespace pleat::results {

template <typename T>
H5::DataType type_of() {
  if constexpr (std::is_same_v<T, std::string>) {
    const H5::StrType text(H5::PredType::C_S1, H5T_VARIABLE);
    text.setCset(H5T_CSET_UTF8);
    return text;
  } else if constexpr (std::is_same_v<T, Count>) {
    return H5::IntType(H5::PredType::NATIVE_INT64);
  } else if constexpr (std::is_same_v<T, char>) {
    return H5::IntType(H5::PredType::NATIVE_UINT8);
  } else {
    return H5::FloatType(sizeof(T) == 4 ? H5::PredType::NATIVE_FLOAT : H5::PredType::NATIVE_DOUBLE);
  }
}

template <typename T>
void write_attribute(const H5::H5Object& object, const char* name, const T& value) {
  const H5::Attribute attribute = object.createAttribute(name, type_of<T>(), H5::DataSpace());
  if constexpr (std::is_same_v<T, std::string>) {
    attribute.write(type_of<T>(), value);
  } else {
    attribute.write(type_of<T>(), &value);
  }
}

template <typename T>
T read_attribute(const H5::H5Object& object, const char* name) {
  if (!object.attrExists(name)) throw InputError("the attribute {} is missing", name);
  const H5::Attribute attribute = object.openAttribute(name);
  if (attribute.getSpace().getSimpleExtentNpoints() != 1) {
    throw InputError("the attribute {} is not a single value", name);
  }
  if constexpr (std::is_same_v<T, std::string>) {
    return text_of(attribute);
  } else {
    T value{};
    attribute.read(type_of<T>(), &value);
    return value;
  }
}

template <typename T>
void write_array(const H5::Group& group, const char* name, std::span<const T> values,
                 std::vector<hsize_t> shape = {}) {
  if (shape.empty()) shape = {values.size()};
  const H5::DataSpace space(static_cast<int>(shape.size()), shape.data());
  const H5::DataType type = type_of<T>();
  H5::DataSet data = group.createDataSet(name, type, space);
  if constexpr (std::is_same_v<T, std::string>) {
    std::vector<const char*> texts(values.size());
    std::ranges::transform(values, texts.begin(), [](const T& text) { return text.c_str(); });
    if (!values.empty()) data.write(texts.data(), type);
  } else {
    if (!values.empty()) data.write(values.data(), type);
  }
  data.close();  // here a failure throws; in the destructor it would not
}

/// With `rows`, only those.
template <typename T>
std::vector<T> read_array(const H5::Group& group, const char* name, hsize_t file_bytes,
                          std::span<const hsize_t> rows = {}) {
  if (!group.nameExists(name)) throw InputError("{}/{} is missing", group.getObjName(), name);
  const H5::DataSet data = group.openDataSet(name);
  const H5::DataSpace space = data.getSpace();
  const auto stored = static_cast<hsize_t>(space.getSimpleExtentNpoints());
  if (stored > file_bytes) throw InputError("{} is longer than the file", data.getObjName());
  const hsize_t count = rows.empty() ? stored : rows.size();
  if (count > kMebibyte)
    require_room(data.getObjName(), static_cast<double>(count) * sizeof(T), "reading it");
  std::vector<T> values(count);
  if (count == 0) return values;
  if (!rows.empty()) space.selectElements(H5S_SELECT_SET, rows.size(), rows.data());
  const H5::DataSpace room(1, &count);
  if constexpr (std::is_same_v<T, std::string>) {
    std::vector<char*> texts(count);
    data.read(texts.data(), type_of<T>(), room, space);
    std::ranges::transform(texts, values.begin(), [](char* text) { return text ? text : ""; });
    H5::DataSet::vlenReclaim(texts.data(), type_of<T>(), room);
  } else if (rows.empty()) {
    data.read(values.data(), type_of<T>());
  } else {
    data.read(values.data(), type_of<T>(), room, space);
  }
  return values;
}

template <typename Row>
void list_all_columns(auto& add, const Findings& findings) {
  if constexpr (std::is_same_v<Row, Candidate>) {
    list_candidate_columns(add, findings);
  } else if constexpr (std::is_same_v<Row, Burst>) {
    list_burst_columns(add, findings);
  } else if constexpr (std::is_same_v<Row, SeriesPeak>) {
    list_peak_columns(add, findings);
  } else {
    list_columns(add, std::type_identity<Row>());
  }
}

template <typename Row>
void write_table(const H5::Group& group, const std::vector<Row>& rows, const Findings& findings) {
  const auto add = [&](const Column& column, const auto& get, const auto& /*set*/) {
    if (column.is(Column::kNotStored)) return;
    using Value = decltype(get(rows.front()));
    std::vector<Value> values(rows.size());
    std::ranges::transform(rows, values.begin(), get);
    write_array<Value>(group, column.name, values);
  };
  list_all_columns<Row>(add, findings);
}

template <typename Row>
std::vector<Row> read_table(const H5::Group& group, hsize_t file_bytes, FindingsOf kind,
                            std::span<const hsize_t> only = {}) {
  std::vector<Row> rows;
  bool has_length = false;
  for (const bool last : {false, true}) {
    const auto add = [&]<typename Set>(const Column& column, const auto& get, const Set& set) {
      if constexpr (!std::is_same_v<Set, Derived>) {
        if (column.is(Column::kRestoredLast) != last) return;
        if (column.is(Column::kAdded) && !group.nameExists(column.name)) return;
        const auto values =
            read_array<decltype(get(rows.front()))>(group, column.name, file_bytes, only);
        if (!std::exchange(has_length, true)) {
          if (values.size() * sizeof(Row) > kMebibyte)
            require_room(group.getObjName(), static_cast<double>(values.size()) * sizeof(Row),
                         "reading it");
          rows.resize(values.size());
        }
        if (values.size() != rows.size())
          throw InputError("the columns of {} differ in length", group.getObjName());
        for (std::size_t i = 0; i < rows.size(); ++i) set(rows[i], values[i]);
      }
    };
    list_all_columns<Row>(add, Findings{.kind = kind});
  }
  return rows;
}

}  // namespace pleat::results
