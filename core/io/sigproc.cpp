#include "io/sigproc.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <map>

#include "model/errors.hpp"

namespace pleat {
namespace {

constexpr Count kLongestHeader = 1 << 20;  // bytes
constexpr Count kLongestKey = 80;
constexpr Count kLongestText = 4096;

enum class Kind { none, byte, integer, long_integer, real, text };

std::optional<Kind> kind_of(std::string_view key) {
  constexpr std::array<std::pair<Kind, std::string_view>, 6> kKeys{
      {{Kind::none, " FREQUENCY_START FREQUENCY_END HEADER_END "},
       {Kind::byte, " signed "},
       {Kind::long_integer, " npuls "},
       {Kind::text, " source_name rawdatafile filename telescope obs_date obs_time "},
       {Kind::integer,
        " telescope_id machine_id data_type barycentric pulsarcentric nbits nchans nifs nbeams "
        "ibeam nbins nsamples hdrlen orig_hdrlen new_hdrlen sampsize "},
       {Kind::real,
        " tstart tsamp fch1 foff fchannel refdm period src_raj src_dej az_start za_start accel "
        "flux pb ecc asini bandwidth fbottom ftop refrm "}}};
  for (const auto& [kind, names] : kKeys) {
    if (names.find(fmt::format(" {} ", key)) != std::string_view::npos) return kind;
  }
  return std::nullopt;
}

std::string telescope_name(double id) {
  const std::map<double, const char*> names{
      {0, "Fake"},     {1, "Arecibo"}, {2, "Ooty"},    {3, "Nancay"},     {4, "Parkes"},
      {5, "Jodrell"},  {6, "GBT"},     {7, "GMRT"},    {8, "Effelsberg"}, {10, "SRT"},
      {11, "LOFAR"},   {12, "VLA"},    {20, "CHIME"},  {21, "FAST"},      {30, "MWA"},
      {64, "MeerKAT"}, {65, "KAT-7"},  {82, "eMerlin"}};
  return names.contains(id) ? names.at(id) : "";
}

class HeaderParser {
 public:
  explicit HeaderParser(const InputFile& file)
      : path_(file.path()), bytes_(file.head(kLongestHeader)) {
    if (value_at<std::int32_t>(0) != 12) {
      throw InputError("{}: written on a big-endian machine, which is not supported", path_);
    }
    for (std::string key; (key = take_key()) != "HEADER_END";) {
      if (const auto kind = kind_of(key)) {
        take_value(key, *kind);
      } else {
        unknown_keys.push_back(key);
        offset += size_of_unknown(key);
      }
    }
  }

  [[nodiscard]] std::optional<double> number(const std::string& key) const {
    return numbers.contains(key) ? std::optional(numbers.at(key)) : std::nullopt;
  }

  Count offset = 16;  // after HEADER_START at first; in the end, where the data start
  std::map<std::string, double> numbers;
  std::map<std::string, std::string> texts;
  std::vector<std::string> unknown_keys;

 private:
  template <typename T>
  [[nodiscard]] std::optional<T> value_at(Count at) const {
    if (at + bytes_of<T>(1) > std::ssize(bytes_)) return std::nullopt;
    T value{};
    std::memcpy(&value, &bytes_[at], sizeof value);
    return value;
  }

  [[nodiscard]] std::optional<std::string> text_at(Count at, Count longest) const {
    const Count size = value_at<std::int32_t>(at).value_or(-1);
    if (size < 0 || size > longest || at + 4 + size > std::ssize(bytes_)) return std::nullopt;
    return bytes_.substr(at + 4, size);
  }

  [[nodiscard]] std::optional<std::string> key_at(Count at) const {
    auto key = text_at(at, kLongestKey);
    const auto printable = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (!key || key->empty() || !std::all_of(key->begin(), key->end(), printable)) return {};
    return key;
  }

  template <typename T>
  T take(std::optional<T> value, Count size) {
    if (!value) throw InputError("{}: the header is cut off or damaged at byte {}", path_, offset);
    offset += size;
    return *value;
  }

  std::string take_key() {
    const auto key = key_at(offset);
    return take(key, key ? 4 + std::ssize(*key) : 0);
  }

  void take_value(const std::string& key, Kind kind) {
    if (kind == Kind::byte) numbers[key] = take(value_at<std::int8_t>(offset), 1);
    if (kind == Kind::integer) numbers[key] = take(value_at<std::int32_t>(offset), 4);
    if (kind == Kind::long_integer) take(value_at<std::int64_t>(offset), 8);
    if (kind == Kind::real) numbers[key] = take(value_at<double>(offset), 8);
    if (kind == Kind::text) {
      const auto text = text_at(offset, kLongestText);
      texts[key] = take(text, text ? 4 + std::ssize(*text) : 0);
    }
  }

  /// The size of the value at `at` after which a known key follows, at most `unknowns` keys later.
  [[nodiscard]] std::optional<Count> probe(Count at, int unknowns) const {
    std::vector<Count> sizes{4, 8, 1, 2, 0};
    if (const auto text = text_at(at, kLongestText)) sizes.push_back(4 + std::ssize(*text));
    for (const Count size : sizes) {
      const auto next = key_at(at + size);
      if (!next) continue;
      if (kind_of(*next)) return size;
      if (unknowns > 0 && probe(at + size + 4 + std::ssize(*next), unknowns - 1)) return size;
    }
    return std::nullopt;
  }

  /// Values carry no size, so take the one that leads to a known key soonest.
  [[nodiscard]] Count size_of_unknown(const std::string& key) const {
    constexpr int kMostUnknownsInARow = 16;
    for (int unknowns = 0; unknowns < kMostUnknownsInARow; ++unknowns) {
      if (const auto size = probe(offset, unknowns)) return *size;
    }
    throw InputError("{}: the header is cut off or damaged after the unknown key '{}'", path_, key);
  }

  std::string path_;
  std::string bytes_;
};

template <typename Stored>
double variance_as(const std::string& bytes) {
  const Count count = std::ssize(bytes) / bytes_of<Stored>(1);
  double sum = 0;
  double squares = 0;
  for (Count i = 0; i < count; ++i) {
    Stored value{};
    std::memcpy(&value, &bytes[bytes_of<Stored>(i)], sizeof value);
    sum += value;
    squares += static_cast<double>(value) * value;
  }
  return squares - sum * sum / static_cast<double>(count);
}

/// Programs disagree on what signed = 1 means, and on the sign of 16-bit series. The wrong reading
/// cuts the noise in two, so the one with the smaller variance is right.
SampleType guess_sign(const InputFile& file, OpenedSeries& opened, bool wide) {
  const SeriesHeader& header = opened.header;
  std::string bytes(std::min<Count>(file.size() - header.data_offset, 1 << 20), '\0');
  file.read(header.data_offset, std::ssize(bytes), bytes.data());
  const bool is_signed = wide
                             ? variance_as<std::int16_t>(bytes) <= variance_as<std::uint16_t>(bytes)
                             : variance_as<std::int8_t>(bytes) <= variance_as<std::uint8_t>(bytes);
  const SampleType narrow_type = is_signed ? SampleType::int8 : SampleType::uint8;
  const SampleType wide_type = is_signed ? SampleType::int16 : SampleType::uint16;
  const SampleType type = wide ? wide_type : narrow_type;
  opened.warnings.push_back(
      fmt::format("{}: the header leaves the samples' sign in doubt; they look like {}, which "
                  "--dtype overrides",
                  header.path, sample_type_name(type)));
  return type;
}

template <typename T>
std::string encoded(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
  } else {
    const std::string text = std::string(value).substr(0, kLongestKey);
    return encoded(static_cast<std::int32_t>(text.size())) + text;
  }
}

}  // namespace

bool is_sigproc(const InputFile& file) {
  return file.head(16).ends_with("HEADER_START") && file.size() >= 16;
}

OpenedSeries open_sigproc(const std::string& path, std::optional<SampleType> stated_type) {
  const InputFile file(path);
  HeaderParser parsed(file);
  const double streams = parsed.number("nchans").value_or(1) * parsed.number("nifs").value_or(1);
  if (streams > 1) {
    throw InputError("{}: holds {} channels, not one time series; dedisperse it first", path,
                     streams);
  }
  const double data_type = parsed.number("data_type").value_or(2);
  if (data_type >= 3 && data_type <= 5) {
    throw InputError("{}: holds profiles or a spectrum (data_type {}), not a time series", path,
                     data_type);
  }
  const auto tsamp = parsed.number("tsamp");
  const double bits = parsed.number("nbits").value_or(0);
  if (!tsamp) throw InputError("{}: the header has no sample time (tsamp)", path);
  if (bits != 8 && bits != 16 && bits != 32) {
    throw InputError("{}: nbits is {}; a time series has 8, 16 or 32", path, bits);
  }

  OpenedSeries opened;
  SeriesHeader& header = opened.header;
  const Count bytes = static_cast<Count>(bits) / 8;
  header = {.path = path,
            .format = "sigproc",
            .source = parsed.texts["source_name"],
            .telescope = telescope_name(parsed.number("telescope_id").value_or(-1)),
            .mjd = parsed.number("tstart"),
            .dm = parsed.number("refdm"),
            .shape = {file.whole_samples(parsed.offset, bytes), *tsamp},
            .data_path = path,
            .data_offset = parsed.offset};
  if (const auto flag = parsed.number("barycentric")) header.barycentric = *flag != 0;

  const double sign = parsed.number("signed").value_or(0);
  if (stated_type && sample_bytes(*stated_type) != bytes) {
    throw InputError("{}: has {}-bit samples, so they cannot be {}", path, bits,
                     sample_type_name(*stated_type));
  }
  if (stated_type) {
    header.type = *stated_type;
  } else if (bits == 16 || (bits == 8 && sign > 0)) {
    header.type = guess_sign(file, opened, bits == 16);
  } else if (bits == 8) {
    header.type = sign < 0 ? SampleType::int8 : SampleType::uint8;
  }

  for (const std::string& key : parsed.unknown_keys) {
    opened.warnings.push_back(fmt::format("{}: the unknown header key '{}' is skipped", path, key));
  }
  if (parsed.number("nsamples").value_or(0) > static_cast<double>(header.shape.samples)) {
    opened.warnings.push_back(fmt::format("{}: may be cut off: it says {} samples and holds {}",
                                          path, parsed.numbers["nsamples"], header.shape.samples));
  }
  return opened;
}

std::string sigproc_header(const SeriesHeader& header) {
  std::string bytes = encoded("HEADER_START");
  const auto entry = [&](const char* key, const auto& value) {
    bytes += encoded(key) + encoded(value);
  };
  entry("source_name", header.source.empty() ? "Unknown" : header.source);
  entry("telescope_id", 0);
  entry("machine_id", 0);
  entry("src_raj", 0.0);
  entry("src_dej", 0.0);
  entry("data_type", 2);
  entry("refdm", header.dm.value_or(0));
  entry("fch1", 1400.0);
  entry("barycentric", header.barycentric.value_or(false) ? 1 : 0);
  entry("nchans", 1);
  entry("nifs", 1);
  entry("nbits", 32);
  entry("tstart", header.mjd.value_or(0));
  entry("tsamp", header.shape.tsamp);
  return bytes + encoded("HEADER_END");
}

}  // namespace pleat
