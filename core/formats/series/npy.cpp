#include "formats/series/npy.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "base/errors.hpp"
#include "base/text.hpp"
#include "formats/series/event_list.hpp"
#include "formats/series/samples.hpp"
#include "formats/series/time_grid.hpp"

namespace pleat {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr Count kLongestNpyHeader = 1 << 16;  // bytes

template <typename Stored>
double decode_npy(const char* bytes) {
  Stored value{};
  std::memcpy(&value, bytes, sizeof value);
  return static_cast<double>(value);
}

double decode_half(const char* bytes) {
  const auto bits = static_cast<int>(decode_npy<std::uint16_t>(bytes));
  const int exponent = (bits >> 10) & 31;
  if (exponent == 31) return std::numeric_limits<double>::quiet_NaN();
  const double size =
      std::ldexp((bits & 1023) + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  return bits >> 15 != 0 ? -size : size;
}

struct NpyType {
  char kind;
  Count bytes;
  double (*decode)(const char*);
  std::optional<SampleType> plain;
};

constexpr std::array<NpyType, 13> kNpyTypes{
    {{'b', 1, decode_npy<std::uint8_t>, SampleType::uint8},
     {'i', 1, decode_npy<std::int8_t>, SampleType::int8},
     {'u', 1, decode_npy<std::uint8_t>, SampleType::uint8},
     {'i', 2, decode_npy<std::int16_t>, SampleType::int16},
     {'u', 2, decode_npy<std::uint16_t>, SampleType::uint16},
     {'i', 4, decode_npy<std::int32_t>, {}},
     {'u', 4, decode_npy<std::uint32_t>, {}},
     {'i', 8, decode_npy<std::int64_t>, {}},
     {'u', 8, decode_npy<std::uint64_t>, {}},
     {'f', 2, decode_half, {}},
     {'f', 4, decode_npy<float>, SampleType::float32},
     {'f', 8, decode_npy<double>, SampleType::float64},
     {'f', sizeof(long double), decode_npy<long double>, {}}}};

struct NpyArray {
  std::string path;
  Count offset = 0;  // bytes
  NpyType type{};
  bool big_endian = false;
  Count length = 0;
  bool pairs = false;
  bool interleaved = false;  // each time is followed by its value

  void read(Count first, std::span<double> elements) const {
    std::vector<char> stored(elements.size() * type.bytes);
    InputFile(path).read(offset + first * type.bytes, std::ssize(stored), stored.data());
    for (Count i = 0; i < std::ssize(elements); ++i) {
      char* element = &stored[i * type.bytes];
      if (big_endian) std::reverse(element, element + type.bytes);
      elements[i] = type.decode(element);
    }
  }

  [[nodiscard]] TimedValues read_pairs() const {
    std::vector<double> elements(2 * length);
    read(0, elements);
    TimedValues rows;
    for (Count i = 0; i < length; ++i) {
      rows.times.push_back(elements[interleaved ? 2 * i : i]);
      rows.values.push_back(elements[interleaved ? 2 * i + 1 : length + i]);
    }
    return rows;
  }

  void read_events(const std::function<bool(const Events&)>& take) const {
    for (Count first = 0; first < length; first += kEventsInPiece) {
      Events piece{std::vector<double>(std::min(kEventsInPiece, length - first))};
      read(first, piece.times);
      if (!take(piece)) return;
    }
  }
};

/// What follows `key` and its colon in the text of a Python dictionary.
std::string_view npy_entry(std::string_view text, std::string_view key, const std::string& path) {
  const std::size_t colon = text.find(':', text.find(key));
  if (colon == std::string_view::npos) throw InputError("{}: its header has no '{}'", path, key);
  return trim(text.substr(colon + 1));
}

void read_npy_type(std::string_view entry, NpyArray& array) {
  const auto pieces = split(entry, "'\"");
  const std::string_view code = pieces.size() > 1 && pieces[0].empty() ? pieces[1] : "a record";
  const auto* type = std::ranges::find_if(kNpyTypes, [&](const NpyType& known) {
    return !code.empty() && code.substr(1) == known.kind + std::to_string(known.bytes);
  });
  if (type == kNpyTypes.end()) {
    throw InputError("{}: its type is {:.20}; save an array of real numbers", array.path, code);
  }
  array.type = *type;
  array.big_endian = code[0] == '>';
}

void read_npy_shape(std::string_view entry, bool fortran_order, NpyArray& array) {
  const std::string_view tuple = entry.substr(0, entry.find(')'));
  std::vector<Count> extents;
  for (const std::string_view piece : nonempty_pieces(tuple, "(,L")) {  // Python 2 wrote 5L
    const auto extent = parse_number(piece);
    if (!extent || *extent < 0 || *extent > 1e15 || *extent != std::floor(*extent)) {
      throw InputError("{}: '{:.20}' in its shape is not a length", array.path, piece);
    }
    if (*extent != 1) extents.push_back(static_cast<Count>(*extent));
  }
  if (fortran_order) std::ranges::reverse(extents);
  array.pairs = extents.size() == 2 && std::ranges::min(extents) == 2;
  if (!array.pairs && (extents.size() != 1 || extents[0] == 0)) {
    throw InputError("{}: its shape is {:.60}); a series is (N), or (N, 2) or (2, N) with times",
                     array.path, tuple);
  }
  array.length = std::ranges::max(extents);
  array.interleaved = array.pairs && extents[1] == 2;
}

NpyArray read_npy_header(const std::string& path) {
  const InputFile file(path);
  std::uint8_t version = 0;
  file.read(std::ssize(kNpyMagic), 1, &version);
  if (version < 1 || version > 3) throw InputError("{}: unknown .npy version {}", path, version);
  const Count length_bytes = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  file.read(8, length_bytes, &length);
  if (length > kLongestNpyHeader) throw InputError("{}: its header is over 64 KiB long", path);
  std::string text(length, ' ');
  file.read(8 + length_bytes, length, text.data());

  NpyArray array{.path = path, .offset = 8 + length_bytes + length};
  read_npy_type(npy_entry(text, "descr", path), array);
  read_npy_shape(npy_entry(text, "shape", path),
                 npy_entry(text, "fortran_order", path).starts_with("True"), array);
  const Count bytes = array.length * (array.pairs ? 2 : 1) * array.type.bytes;
  if (file.size() - array.offset < bytes) {
    throw InputError("{}: cut off: it holds {} of {} bytes of data", path,
                     file.size() - array.offset, bytes);
  }
  return array;
}

}  // namespace

bool is_npy(const InputFile& file) {
  return file.head(std::ssize(kNpyMagic)) == kNpyMagic;
}

OpenedSeries open_npy(const std::string& path, const InputOptions& options) {
  const NpyArray array = read_npy_header(path);
  OpenedSeries opened{.header = {.path = path,
                                 .format = "npy",
                                 .data_path = path,
                                 .data_offset = array.offset,
                                 .type = array.type.plain.value_or(SampleType::float64)}};
  if (array.pairs) {
    if (options.tsamp) throw InputError("{}: it has times, so leave out --tsamp", path);
    require_room(path, 2 * kBytesPerTableNumber * static_cast<double>(array.length),
                 "placing its rows in time");
    place_on_grid(opened, array.read_pairs(), {options.time_unit}, options,
                  [array] { return array.read_pairs(); });
    return opened;
  }
  bool are_events = options.time_unit && !options.tsamp;
  array.read_events([&](const Events& first) {
    are_events |= look_like_arrivals(first.times);
    return false;
  });
  if (are_events) {
    bin_events(opened, {{std::bind_front(&NpyArray::read_events, array), {options.time_unit}}},
               options);
    return opened;
  }
  if (!options.tsamp || options.time_unit) {
    throw InputError(
        "{}: it has no times, so give --tsamp; or, if these are times of arrival, only --time-unit",
        path);
  }
  opened.header.shape = {array.length, *options.tsamp};
  if (array.big_endian || !array.type.plain) {
    opened.header.load = [array](std::span<float> samples) {
      return narrow_samples(samples, std::bind_front(&NpyArray::read, &array));
    };
  }
  return opened;
}

}  // namespace pleat
