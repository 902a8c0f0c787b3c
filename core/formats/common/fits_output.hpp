#pragma once

#include <string>
#include <variant>
#include <vector>

#include "base/numbers.hpp"

namespace pleat {

struct FitsKey {
  const char* name;
  std::variant<Count, double, std::string> value;
};

struct FitsTable {
  struct Column {
    std::string name;
    char code = 'D';  // as in a FitsColumn
    std::string unit;
    std::vector<double> values;  // row after row
  };

  const char* name;
  Count rows = 0;
  std::vector<FitsKey> keys;
  std::vector<Column> columns;
};

/// A file of one binary table. Throws a RunError.
std::string fits_bytes(const std::vector<FitsKey>& primary, FitsTable table);

}  // namespace pleat
