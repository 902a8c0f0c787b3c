#include "formats/series/presto.hpp"

#include <algorithm>
#include <filesystem>
#include <sstream>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"
#include "base/text.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/series/samples.hpp"
#include "timing/dispersion.hpp"

namespace pleat {
namespace {

namespace fs = std::filesystem;

constexpr Count kLongestInf = 1 << 16;  // bytes
/// riptide divides by the frequency, so an unknown band cannot be written as 0.
constexpr Band kPlaceholderBand{.lowest = 1400, .highest = 1400, .channel_width = 1};
constexpr std::string_view kNotes = "any additional notes";

/// Labels may hold '=' within brackets, and values may hold it anywhere.
std::size_t find_separator(std::string_view line) {
  int depth = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '(') ++depth;
    if (line[i] == ')') --depth;
    if (line[i] == '=' && depth <= 0) return i;
  }
  return std::string_view::npos;
}

/// The lines of an .inf, found by the start of their label.
class InfFields {
 public:
  explicit InfFields(const std::string& path) : path_(path) {
    std::string text = InputFile(path).head(kLongestInf);
    std::replace(text.begin(), text.end(), '\r', '\n');
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      const std::string label = lowercase(std::string(trim(line)));
      reaches_end_ |= label.starts_with("data analyzed by") || label.starts_with(kNotes);
      if (label.starts_with(kNotes)) break;
      const std::size_t separator = find_separator(line);
      if (separator == std::string::npos) continue;
      if (lines.eof()) unfinished_ = label;
      fields_.emplace_back(label, trim(std::string_view(line).substr(separator + 1)));
    }
  }

  [[nodiscard]] bool reaches_end() const { return reaches_end_; }

  [[nodiscard]] std::vector<std::string> all(std::string_view label) const {
    // A line with no end may have lost part of its value.
    if (unfinished_.starts_with(label)) refuse_as_cut_off(label);
    std::vector<std::string> values;
    for (const auto& [name, value] : fields_) {
      if (name.starts_with(label)) values.push_back(value);
    }
    return values;
  }

  [[nodiscard]] std::string text(std::string_view label) const {
    const auto values = all(label);
    return values.empty() ? "" : values.front();
  }

  [[nodiscard]] std::optional<double> number(std::string_view label) const {
    const std::string value = text(label);
    const auto parsed = parse_number(value);
    if (!value.empty() && !parsed) {
      throw InputError("{}: '{}' is '{}', which is not a number", path_, label, value);
    }
    return parsed;
  }

  [[nodiscard]] double required_number(std::string_view label) const {
    const auto value = number(label);
    if (!value) refuse_as_cut_off(label);
    return *value;
  }

 private:
  [[noreturn]] void refuse_as_cut_off(std::string_view label) const {
    throw InputError("{}: cut off, or not a PRESTO header: it has no whole line for '{}'", path_,
                     label);
  }

  std::string path_;
  bool reaches_end_ = false;
  std::string unfinished_;
  std::vector<std::pair<std::string, std::string>> fields_;
};

/// The first of the extensions, in either letter case, with which `path` names a file.
std::optional<std::string> sibling(const fs::path& path,
                                   std::initializer_list<const char*> endings) {
  for (const char* ending : endings) {
    fs::path other = fs::path(path).replace_extension(ending);
    if (path_exists(other)) return other;
  }
  return std::nullopt;
}

/// The stretches that the on/off pairs leave out of `stated` samples, in order.
std::vector<Interval> padding_of(const InfFields& fields, const std::string& path, Count stated) {
  const auto pairs = fields.all("on/off bin pair");
  if (pairs.empty() && fields.text("any breaks") == "1") {
    throw InputError("{}: cut off: it has breaks in the data but no on/off pairs", path);
  }
  std::vector<Interval> padding;
  Count next = 0;
  for (const std::string& pair : pairs) {
    const std::size_t comma = pair.find(',');
    const auto on = parse_number(pair.substr(0, comma));
    const auto off = parse_number(comma == std::string::npos ? "" : pair.substr(comma + 1));
    if (!on || !off || *on < static_cast<double>(next - 1) || *on < 0 || *off < *on ||
        *off > 9e18) {
      throw InputError("{}: the on/off pair '{}' is not two sample numbers in order", path, pair);
    }
    // PRESTO pads up to and including each later `on`.
    const Count resume = static_cast<Count>(*on) + (&pair == &pairs.front() ? 0 : 1);
    if (resume > next) padding.push_back({next, resume});
    next = static_cast<Count>(*off) + 1;
  }
  if (!pairs.empty() && next < stated) padding.push_back({next, stated});
  return padding;
}

/// Padding at the end is dropped; the rest stays, to be treated as missing.
void apply_padding(std::vector<Interval> padding, OpenedSeries& opened) {
  SeriesHeader& header = opened.header;
  const Count stored = header.shape.samples;
  for (; !padding.empty() && padding.back().end >= header.shape.samples; padding.pop_back()) {
    header.shape.samples = std::min(header.shape.samples, padding.back().begin);
  }
  if (header.shape.samples == 0) throw InputError("{}: every sample is padding", header.path);
  Count padded = stored - header.shape.samples;
  for (const Interval& gap : padding) padded += gap.size();
  header.padding = std::move(padding);
  if (padded > 0) {
    opened.warnings.push_back(fmt::format("{}: {} of {} samples are padding, and are left out",
                                          header.path, padded, stored));
  }
}

/// A search does not need the band, so one that makes no sense is just unknown.
std::optional<Band> inf_band(const InfFields& fields) {
  const auto value = [&](const char* label) {
    return parse_number(fields.text(label)).value_or(0);
  };
  const double lowest = value("central freq of low channel");
  const double width = std::abs(value("channel bandwidth"));
  const double channels = std::floor(value("number of channels"));
  if (std::min(lowest, width) <= 0 || channels < 1 || std::max({lowest, width, channels}) > 1e12) {
    return {};
  }
  if (channels == 1 && lowest == kPlaceholderBand.lowest &&
      width == kPlaceholderBand.channel_width) {
    return {};
  }
  return Band{.lowest = lowest,
              .highest = lowest + (channels - 1) * width,
              .channel_width = width,
              .channels = static_cast<Count>(channels)};
}

/// One line of ASCII that fits PRESTO's field.
std::string inf_text(std::string text, std::size_t most) {
  std::ranges::replace_if(
      text, [](unsigned char letter) { return letter < ' ' || letter > '~'; }, '?');
  return trim(text).empty() ? "Unknown" : text.substr(0, most);
}

}  // namespace

std::optional<std::string> presto_header_of(const std::string& path) {
  return sibling(path, {".inf", ".INF"});
}

OpenedSeries open_presto(const std::string& path) {
  const bool named_inf = lowercase(fs::path(path).extension()) == ".inf";
  const auto inf = named_inf ? path : presto_header_of(path);
  if (!inf) {
    throw InputError(
        "{}: there is no .inf beside it. For headerless samples give --format raw, --dtype and "
        "--tsamp",
        path);
  }
  const InfFields fields(*inf);
  const double stated = fields.required_number("number of bins");
  if (stated < 0 || stated > 9e18 || stated != std::floor(stated)) {
    throw InputError("{}: {} is not a number of samples", *inf, stated);
  }

  OpenedSeries opened;
  SeriesHeader& header = opened.header;
  header = {.path = path,
            .format = "presto",
            .source = fields.text("object being observed"),
            .telescope = fields.text("telescope used"),
            .mjd = fields.number("epoch of observation"),
            .dm = fields.number("dispersion measure"),
            .position = parse_position(fields.text("j2000 right ascension"),
                                       fields.text("j2000 declination")),
            .band = inf_band(fields),
            .shape = {static_cast<Count>(stated), fields.required_number("width of each time")}};
  if (const auto flag = fields.number("barycentered")) header.barycentric = *flag != 0;
  if (!header.dm && !fields.reaches_end()) {
    opened.warnings.push_back(fmt::format("{}: may be cut off: it ends without a DM", *inf));
  }
  const std::vector<Interval> padding = padding_of(fields, *inf, header.shape.samples);

  header.data_path = !named_inf ? path
                                : sibling(path, {".dat", ".DAT", ".sdat", ".SDAT"})
                                      .value_or(fs::path(path).replace_extension(".dat"));
  const bool shorts = lowercase(fs::path(header.data_path).extension()) == ".sdat";
  header.type = shorts ? SampleType::int16 : SampleType::float32;
  try {
    const Count stored = InputFile(header.data_path).whole_samples(0, sample_bytes(header.type));
    if (stored != header.shape.samples) {
      opened.warnings.push_back(fmt::format("{} says {} samples but {} holds {}; all {} are used",
                                            *inf, header.shape.samples, header.data_path, stored,
                                            stored));
    }
    header.shape.samples = stored;
  } catch (const InputError& error) {
    opened.data_problem = fmt::format("{} (the data for {})", error.what(), *inf);
  }
  apply_padding(padding, opened);
  return opened;
}

std::string presto_header(const SeriesHeader& header) {
  std::string text;
  const auto line = [&](std::string_view label, const auto& value) {
    text += fmt::format(" {:<39}=  {}\n", label, value);
  };
  const Position position = header.position.value_or(Position());
  const Band band = header.band.value_or(kPlaceholderBand);
  // A barycentric epoch is that at infinite frequency.
  const double lag = header.barycentric == true ? dispersion_lag(header, header.dm.value_or(0)) : 0;
  // That name tells readers that most of the lines below are absent.
  const bool artificial = header.telescope == "None (Artificial Data Set)";
  line("Data file name without suffix", inf_text(fs::path(header.path).stem(), 199));
  line("Telescope used", artificial ? "None" : inf_text(header.telescope, 39));
  line("Instrument used", "Unknown");
  line("Object being observed", inf_text(header.source, 99));
  line("J2000 Right Ascension (hh:mm:ss.ssss)", sexagesimal_text(position.ra / 15, 24));
  line("J2000 Declination     (dd:mm:ss.ssss)", sexagesimal_text(position.dec, 360));
  line("Data observed by", "Unknown");
  line("Epoch of observation (MJD)",
       fmt::format("{:.15f}", header.mjd ? *header.mjd - lag / kSecondsInDay : 0));
  line("Barycentered?           (1 yes, 0 no)", header.barycentric.value_or(false) ? 1 : 0);
  line("Number of bins in the time series", header.shape.samples);
  line("Width of each time series bin (sec)", header.shape.tsamp);
  line("Any breaks in the data? (1 yes, 0 no)", 0);
  line("Type of observation (EM band)", "Radio");
  line("Beam diameter (arcsec)", 0);
  line("Dispersion measure (cm-3 pc)", header.dm.value_or(0));
  line("Central freq of low channel (MHz)", band.lowest);
  line("Total bandwidth (MHz)", band.highest - band.lowest + band.channel_width);
  line("Number of channels", band.channels);
  line("Channel bandwidth (MHz)", band.channel_width);
  line("Data analyzed by", "pleat");
  text += " Any additional notes:\n";
  if (!header.position) text += "    The position is a placeholder.\n";
  if (!header.band) text += "    The band is a placeholder.\n";
  return text;
}

}  // namespace pleat
