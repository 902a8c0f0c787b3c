#include "io/results_h5.hpp"

#include <H5Cpp.h>

#include <cstring>
#include <functional>
#include <limits>

#include "model/embedded.hpp"
#include "model/errors.hpp"

namespace pleat {
namespace {

constexpr Count kFormatVersion = 1;
constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();

template <typename T>
H5::DataType type_of() {
  if constexpr (std::is_same_v<T, const char*>) {
    const H5::StrType text(H5::PredType::C_S1, H5T_VARIABLE);
    text.setCset(H5T_CSET_UTF8);
    return text;
  } else if constexpr (std::is_same_v<T, Count>) {
    return H5::IntType(H5::PredType::NATIVE_INT64);
  } else {
    return H5::FloatType(sizeof(T) == 4 ? H5::PredType::NATIVE_FLOAT : H5::PredType::NATIVE_DOUBLE);
  }
}

template <typename T>
void write_attribute(const H5::H5Object& object, const char* name, const T& value) {
  object.createAttribute(name, type_of<T>(), H5::DataSpace()).write(type_of<T>(), &value);
}

template <typename T>
void write_array(const H5::Group& group, const char* name, std::span<const T> values,
                 std::vector<hsize_t> shape = {}) {
  if (shape.empty()) shape = {values.size()};
  const H5::DataSpace space(static_cast<int>(shape.size()), shape.data());
  H5::DataSet data = group.createDataSet(name, type_of<T>(), space);
  if (!values.empty()) data.write(values.data(), type_of<T>());
  data.close();  // here a failure throws; in the destructor it would not
}

/// A group with one array for each column.
template <typename Row>
class Table {
 public:
  Table(const H5::H5File& file, const char* name, const std::vector<Row>& rows)
      : group_(file.createGroup(name)), rows_(rows) {}

  template <typename Get>
  Table& column(const char* name, const Get& get) {
    using Value = std::decay_t<std::invoke_result_t<Get, const Row&>>;
    std::vector<Value> values;
    values.reserve(rows_.size());
    for (const Row& row : rows_) values.push_back(std::invoke(get, row));
    write_array<Value>(group_, name, values);
    return *this;
  }

  /// For rows that have a series and a peak.
  Table& peak_columns(const Findings& findings) {
    return column("series", &Row::series)
        .column("range", [](const Row& row) { return row.peak.range; })
        .column("trial", [](const Row& row) { return row.peak.trial; })
        .column("period", [](const Row& row) { return row.peak.period; })
        .column("freq", [](const Row& row) { return 1 / row.peak.period; })
        .column("dm", [&](const Row& row) { return findings.header(row.series).dm.value_or(0); })
        .column("accel", [](const Row& /*row*/) { return 0.0; })
        .column("snr", [](const Row& row) { return row.peak.snr; })
        .column("width", [](const Row& row) { return row.peak.width; })
        .column("bins", [](const Row& row) { return row.peak.bins; })
        .column("ducy", [](const Row& row) { return row.peak.duty_cycle(); })
        .column("phase", [](const Row& row) { return row.peak.phase(); });
  }

 private:
  H5::Group group_;
  const std::vector<Row>& rows_;
};

void write_inputs(const H5::H5File& file, const Findings& findings) {
  std::vector<Count> searched;
  for (Count series = 0; series < std::ssize(findings.inputs); ++series) {
    if (findings.inputs[series]) searched.push_back(series);
  }
  const auto header = [&](Count series) -> const SeriesHeader& { return findings.header(series); };
  Table(file, "inputs", searched)
      .column("series", std::identity())
      .column("file", [&](Count s) { return header(s).path.c_str(); })
      .column("format", [&](Count s) { return header(s).format.c_str(); })
      .column("source", [&](Count s) { return header(s).source.c_str(); })
      .column("telescope", [&](Count s) { return header(s).telescope.c_str(); })
      .column("samples", [&](Count s) { return header(s).shape.samples; })
      .column("tsamp", [&](Count s) { return header(s).shape.tsamp; })
      .column("mjd", [&](Count s) { return header(s).mjd.value_or(kUnknown); })
      .column("dm", [&](Count s) { return header(s).dm.value_or(kUnknown); })
      .column("barycentric", [&](Count s) {
        const std::optional<bool> flag = header(s).barycentric;
        return flag ? static_cast<Count>(*flag) : -1;
      });
  Table(file, "skipped", findings.skipped)
      .column("file", [](const SkippedInput& input) { return input.path.c_str(); })
      .column("reason", [](const SkippedInput& input) { return input.reason.c_str(); });
  Table(file, "ranges", findings.ranges)
      .column("series", &SearchedRange::series)
      .column("range", &SearchedRange::range)
      .column("period_min", &SearchedRange::period_min)
      .column("period_max", &SearchedRange::period_max)
      .column("bins_min", &SearchedRange::bins_min)
      .column("bins_max", &SearchedRange::bins_max)
      .column("trials", &SearchedRange::trials)
      .column("detrend_width", &SearchedRange::detrend_width);
}

void write_hits(const H5::H5File& file, const std::vector<SeriesHit>& hits) {
  const auto field = [](auto member) {
    return [=](const SeriesHit& row) { return row.hit.*member; };
  };
  Table(file, "hits", hits)
      .column("series", &SeriesHit::series)
      .column("range", field(&Hit::range))
      .column("period", field(&Hit::period))
      .column("halvings", field(&Hit::halvings))
      .column("level", field(&Hit::level))
      .column("bin", field(&Hit::bin))
      .column("value", field(&Hit::value))
      .column("before", field(&Hit::before))
      .column("after", field(&Hit::after))
      .column("snr", field(&Hit::snr));
}

template <typename Work>
void writing(const std::string& name, const Work& work) {
  errno = 0;
  try {
    work();
  } catch (const H5::Exception& error) {
    throw RunError("{}: cannot be written: {}", name,
                   errno != 0 ? std::strerror(errno) : error.getDetailMsg());
  }
}

}  // namespace

struct ResultsWriter::Open {
  explicit Open(const std::string& path) : file(path, H5F_ACC_TRUNC) {}
  H5::H5File file;
};

ResultsWriter::ResultsWriter(const OutputFile& file) : name_(file.path()) {
  H5::Exception::dontPrint();
  writing(name_, [&] { open_ = std::make_unique<Open>(file.partial_path()); });
}

ResultsWriter::~ResultsWriter() = default;

void ResultsWriter::add_periodogram(Count series, Count range, const PeriodogramView& periodogram) {
  writing(name_, [&] {
    H5::LinkCreatPropList with_parents;
    with_parents.setCreateIntermediateGroup(true);
    const H5::Group group =
        open_->file.createGroup(fmt::format("periodogram/{}/{}", series, range), with_parents);
    write_array(group, "periods", periodogram.periods);
    write_array(group, "bins", periodogram.bins);
    write_array(group, "widths", periodogram.widths);
    write_array(group, "snr", periodogram.snr,
                {periodogram.periods.size(), periodogram.widths.size()});
  });
}

void ResultsWriter::finish(const Findings& findings, const Provenance& provenance) {
  writing(name_, [&] {
    H5::H5File& file = open_->file;
    write_attribute(file, "format_version", kFormatVersion);
    write_attribute(file, "program_version", std::string(program_version()).c_str());
    write_attribute(file, "settings", provenance.settings.c_str());
    write_attribute(file, "backend", provenance.backend.c_str());
    write_attribute(file, "device", provenance.device.c_str());
    write_inputs(file, findings);
    write_hits(file, findings.hits);
    Table(file, "peaks", findings.peaks).peak_columns(findings);
    Table(file, "candidates", findings.candidates)
        .column(
            "rank",
            [&](const Candidate& row) -> Count { return &row - findings.candidates.data() + 1; })
        .column("peak_count", &Candidate::peak_count)
        .peak_columns(findings);
    file.flush(H5F_SCOPE_GLOBAL);
    file.close();
  });
}

}  // namespace pleat
