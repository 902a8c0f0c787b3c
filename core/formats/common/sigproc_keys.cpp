#include "formats/common/sigproc_keys.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "base/errors.hpp"
#include "base/text.hpp"

namespace pleat {
namespace {

constexpr Count kLongestHeader = 32 * kMebibyte;  // room for the longest table of frequencies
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
    if (is_among(names, key)) return kind;
  }
  return std::nullopt;
}

constexpr std::array<std::pair<int, const char*>, 19> kTelescopes{{{0, "Fake"},
                                                                   {1, "Arecibo"},
                                                                   {2, "Ooty"},
                                                                   {3, "Nancay"},
                                                                   {4, "Parkes"},
                                                                   {5, "Jodrell"},
                                                                   {6, "GBT"},
                                                                   {7, "GMRT"},
                                                                   {8, "Effelsberg"},
                                                                   {9, "ATA"},  // as PRESTO has it
                                                                   {10, "SRT"},
                                                                   {11, "LOFAR"},
                                                                   {12, "VLA"},
                                                                   {20, "CHIME"},
                                                                   {21, "FAST"},
                                                                   {30, "MWA"},
                                                                   {64, "MeerKAT"},
                                                                   {65, "KAT-7"},
                                                                   {82, "eMerlin"}}};

class HeaderParser {
 public:
  explicit HeaderParser(const InputFile& file) : file_(file) {}

  SigprocKeys parse() && {
    if (value_at<std::int32_t>(0) != 12) {
      throw InputError("{}: written on a big-endian machine, which is not supported", file_.path());
    }
    for (std::string key; (key = take_key()) != "HEADER_END";) {
      if (const auto kind = kind_of(key)) {
        take_value(key, *kind);
      } else {
        keys_.unknown.push_back(key);
        offset_ += size_of_unknown(key);
      }
    }
    keys_.data_offset = offset_;
    return std::move(keys_);
  }

 private:
  /// Whether the header can reach to `end`. Most are short, so the file is read as needed.
  bool load(Count end) {
    if (end > std::min(file_.size(), kLongestHeader)) return false;
    if (end > std::ssize(bytes_)) bytes_ = file_.head(2 * end + kLongestText);
    return true;
  }

  template <typename T>
  [[nodiscard]] std::optional<T> value_at(Count at) {
    if (!load(at + bytes_of<T>(1))) return std::nullopt;
    T value{};
    std::memcpy(&value, &bytes_[at], sizeof value);
    return value;
  }

  [[nodiscard]] std::optional<std::string> text_at(Count at, Count longest) {
    const Count size = value_at<std::int32_t>(at).value_or(-1);
    if (size < 0 || size > longest || !load(at + 4 + size)) return std::nullopt;
    return bytes_.substr(at + 4, size);
  }

  [[nodiscard]] std::optional<std::string> key_at(Count at) {
    auto key = text_at(at, kLongestSigprocWord);
    const auto printable = [](char letter) { return letter > ' ' && letter <= '~'; };
    if (!key || key->empty() || !std::all_of(key->begin(), key->end(), printable)) return {};
    return key;
  }

  template <typename T>
  T take(std::optional<T> value, Count size) {
    if (!value)
      throw InputError("{}: the header is cut off or damaged at byte {}", file_.path(), offset_);
    offset_ += size;
    return *value;
  }

  std::string take_key() {
    const auto key = key_at(offset_);
    return take(key, key ? 4 + std::ssize(*key) : 0);
  }

  void take_value(const std::string& key, Kind kind) {
    if (kind == Kind::byte) keys_.numbers[key] = take(value_at<std::int8_t>(offset_), 1);
    if (kind == Kind::integer) keys_.numbers[key] = take(value_at<std::int32_t>(offset_), 4);
    if (kind == Kind::long_integer) take(value_at<std::int64_t>(offset_), 8);
    if (kind == Kind::real) keys_.numbers[key] = take(value_at<double>(offset_), 8);
    if (key == "fchannel") keys_.frequency_table.push_back(keys_.numbers[key]);
    if (kind == Kind::text) {
      const auto text = text_at(offset_, kLongestText);
      keys_.texts[key] = take(text, text ? 4 + std::ssize(*text) : 0);
    }
  }

  /// The size of the value at `at` after which a known key follows, at most `unknowns` keys later.
  [[nodiscard]] std::optional<Count> probe(Count at, int unknowns) {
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
  [[nodiscard]] Count size_of_unknown(const std::string& key) {
    constexpr int kMostUnknownsInARow = 16;
    for (int unknowns = 0; unknowns < kMostUnknownsInARow; ++unknowns) {
      if (const auto size = probe(offset_, unknowns)) return *size;
    }
    throw InputError("{}: the header is cut off or damaged after the unknown key '{}'",
                     file_.path(), key);
  }

  const InputFile& file_;
  std::string bytes_;
  Count offset_ = 16;  // after HEADER_START
  SigprocKeys keys_;
};

}  // namespace

std::optional<double> SigprocKeys::number(const std::string& key) const {
  return numbers.contains(key) ? std::optional(numbers.at(key)) : std::nullopt;
}

bool is_sigproc(const InputFile& file) {
  return file.head(16).ends_with("HEADER_START") && file.size() >= 16;
}

SigprocKeys read_sigproc_keys(const InputFile& file) {
  return HeaderParser(file).parse();
}

std::string sigproc_telescope_name(double id) {
  for (const auto& [known, name] : kTelescopes) {
    if (known == id) return name;
  }
  return "";
}

int sigproc_telescope_id(const std::string& name) {
  for (const auto& [id, known] : kTelescopes) {
    if (lowercase(known) == lowercase(name)) return id;
  }
  return 0;
}

}  // namespace pleat
