#include "formats/spectra/hdf5_spectra.hpp"

#include <algorithm>
#include <array>

#include "base/errors.hpp"
#include "base/files/hdf5_access.hpp"
#include "base/text.hpp"
#include "formats/common/coordinates.hpp"
#include "formats/common/header_checks.hpp"
#include "formats/common/intensity.hpp"
#include "formats/common/stored_values.hpp"

namespace pleat {
namespace {

constexpr H5Z_filter_t kBitshuffle = 32008;
constexpr unsigned kBitshuffleLz4 = 2;
constexpr hsize_t kMostHdf5Spectra = hsize_t{1} << 36;

using Extents = std::array<hsize_t, 3>;  // time, IF, channel

/// Empty unless it is there and is one string.
std::string text_attribute(const H5::H5Object& object, const char* name) {
  if (!object.attrExists(name)) return "";
  const H5::Attribute attribute = object.openAttribute(name);
  if (attribute.getTypeClass() != H5T_STRING || attribute.getSpace().getSimpleExtentNpoints() != 1)
    return "";
  return std::string(trim(text_of(attribute)));
}

SigprocKeys read_attributes(const H5::DataSet& data) {
  SigprocKeys keys{.texts = {{"source_name", text_attribute(data, "source_name")}}};
  for (const char* name : {"telescope_id", "ibeam", "data_type", "barycentric", "nchans", "tstart",
                           "tsamp", "fch1", "foff", "refdm", "src_raj", "src_dej"}) {
    if (const std::optional<double> value = number_attribute(data, name))
      keys.numbers[name] = *value;
  }
  return keys;
}

/// Why the samples cannot be decompressed, if so. HDF5 looks for its plugins when asked.
std::optional<std::string> filter_problem(const std::string& path,
                                          const H5::DSetCreatPropList& layout) {
  for (int i = 0; i < layout.getNfilters(); ++i) {
    std::array<unsigned, 5> parameters{};
    std::size_t count = parameters.size();
    unsigned flags = 0;
    unsigned abilities = 0;
    const H5Z_filter_t filter =
        layout.getFilter(i, flags, count, parameters.data(), 0, nullptr, abilities);
    // Plugins older than a compressor take its output for plain data, and say nothing.
    if (filter == kBitshuffle && parameters.back() > kBitshuffleLz4) {
      return fmt::format("{}: uses bitshuffle with Zstandard; only LZ4 is supported", path);
    }
    if (H5Zfilter_avail(filter) > 0) continue;
    return fmt::format(
        "{}: needs the HDF5 plugin for filter {}. Install {}, or name its folder in "
        "HDF5_PLUGIN_PATH",
        path, filter, filter == kBitshuffle ? "the package 'bitshuffle'" : "it");
  }
  return std::nullopt;
}

/// With a cache for all the chunks that neighbouring pieces share, so each is decompressed once.
H5::DataSet open_with_cache(const H5::H5File& file, const Extents& shape, const Extents& chunk,
                            Count bits) {
  const auto bytes = [&](const Extents& extents) {
    return static_cast<double>(chunk[0]) * static_cast<double>(extents[1] * extents[2]) * bits / 8;
  };
  const double size = std::min(4 * bytes(shape) + 64 * kMebibyte, 1024.0 * kMebibyte);
  const double slots = std::min(10 * size / std::max(bytes(chunk), 1.0), 1e6);
  const H5::DSetAccPropList access;
  access.setChunkCache(static_cast<std::size_t>(slots) | 1, static_cast<std::size_t>(size),
                       0.0);  // the oldest goes first, even if an unused IF leaves it partly unread
  return file.openDataSet("data", access);
}

class Hdf5Spectra : public SpectrumSource {
 public:
  Hdf5Spectra(SpectraHeader header, const H5::DataSet& data, bool bitfield, Count summed,
              std::optional<std::string> problem)
      : header_(std::move(header)),
        data_(data),
        bitfield_(bitfield),
        summed_(summed),
        problem_(std::move(problem)) {}

  ~Hdf5Spectra() override {
    const auto lock = enter_hdf5();
    data_.reset();
  }

  [[nodiscard]] const SpectraHeader& header() const override { return header_; }

  void read(Interval spectra, std::span<std::byte> out) const override {
    if (problem_) throw InputError("{}", *problem_);
    out = out.first(spectra.size() * header_.spectrum_bytes());
    if (header_.encoding == Encoding::bytes) {
      return read_slab(spectra, 0, bitfield_ ? H5::PredType::NATIVE_B8 : H5::PredType::NATIVE_UINT8,
                       out.data());
    }
    const std::span<float> intensity = as_floats(out);
    read_floats(spectra, 0, intensity);
    for (Count product = 1; product < summed_; ++product) {
      std::vector<float> other(intensity.size());
      read_floats(spectra, product, other);
      std::transform(other.begin(), other.end(), intensity.begin(), intensity.begin(), std::plus());
    }
    mark_missing(intensity);
  }

 private:
  void read_floats(Interval spectra, hsize_t product, std::span<float> out) const {
    if (!bitfield_) return read_slab(spectra, product, H5::PredType::NATIVE_FLOAT, out.data());
    std::vector<std::uint16_t> words(out.size());  // HDF5 makes no numbers of bitfields
    read_slab(spectra, product, H5::PredType::NATIVE_B16, words.data());
    std::copy(words.begin(), words.end(), out.begin());
  }

  void read_slab(Interval spectra, hsize_t product, const H5::PredType& type, void* out) const {
    const auto lock = enter_hdf5();
    const Extents start{static_cast<hsize_t>(spectra.begin), product, 0};
    const Extents size{static_cast<hsize_t>(spectra.size()), 1, header_.frequencies.size()};
    try {
      const H5::DataSpace in_file = data_->getSpace();
      in_file.selectHyperslab(H5S_SELECT_SET, size.data(), start.data());
      data_->read(out, type, H5::DataSpace(3, size.data()), in_file);
    } catch (const H5::Exception&) {
      throw InputError("{}: damaged between spectra {} and {}", header_.observation.path,
                       spectra.begin, spectra.end);
    }
  }

  SpectraHeader header_;
  std::optional<H5::DataSet> data_;  // keeps the file open
  bool bitfield_;
  Count summed_;  // IFs
  std::optional<std::string> problem_;
};

/// Sets the depth and the encoding. Returns whether the samples are declared as bitfields.
bool describe_elements(const H5::DataSet& data, SpectraHeader& header) {
  const H5T_class_t kind = data.getTypeClass();
  header.bits = 8 * static_cast<Count>(data.getDataType().getSize());
  const bool whole = (kind == H5T_INTEGER || kind == H5T_BITFIELD) && header.bits <= 16;
  if (!whole && !(kind == H5T_FLOAT && (header.bits == 32 || header.bits == 64))) {
    throw InputError("{}: the samples must be 8- or 16-bit integers, or 32- or 64-bit floats",
                     header.observation.path);
  }
  const bool is_signed = kind == H5T_INTEGER && data.getIntType().getSign() == H5T_SGN_2;
  header.observation.type = type_of_depth(header.bits, is_signed);
  header.encoding = header.observation.type == SampleType::uint8 && header.ifs == 1
                        ? Encoding::bytes
                        : Encoding::floats;
  return kind == H5T_BITFIELD;
}

OpenedSpectra spectra_in(const H5::H5File& file, const std::string& path,
                         const InputOptions& options) {
  OpenedSpectra opened;
  SpectraHeader header;
  Extents shape{};
  Extents chunk{};
  bool bitfield = false;
  {  // A cache's size counts only when its dataset is not already open.
    const bool is_there = file.nameExists("data") && file.childObjType("data") == H5O_TYPE_DATASET;
    if (!is_there || file.openDataSet("data").getSpace().getSimpleExtentNdims() != 3) {
      throw InputError("{}: has no dataset 'data' of the shape (time, IF, channel)", path);
    }
    const H5::DataSet data = file.openDataSet("data");
    data.getSpace().getSimpleExtentDims(shape.data());
    if (shape[0] > kMostHdf5Spectra) {
      throw InputError("{}: has {} spectra; the limit is 2^36", path, shape[0]);
    }
    SigprocKeys keys = read_attributes(data);
    keys.numbers["nifs"] = static_cast<double>(shape[1]);
    keys.numbers.emplace("nchans", shape[2]);
    if (keys.channels() != static_cast<double>(shape[2])) {
      throw InputError("{}: nchans is {}, but the data have {}", path, keys.channels(), shape[2]);
    }
    header = describe_filterbank(path, "hdf5", keys);
    header.observation.shape.samples = static_cast<Count>(shape[0]);
    header.observation.inverted = options.invert;
    // Here they are decimal hours and degrees.
    header.observation.position = checked_position(15 * keys.number("src_raj").value_or(0),
                                                   keys.number("src_dej").value_or(0));
    bitfield = describe_elements(data, header);
    require_room_for_chunk(path, data);
    const H5::DSetCreatPropList layout = data.getCreatePlist();
    if (layout.getLayout() == H5D_CHUNKED) layout.getChunk(3, chunk.data());
    opened.data_problem = filter_problem(path, layout);
  }
  const Count summed = ifs_to_sum(header.observation, header.ifs, options, opened.unnamed_ifs);
  opened.source =
      std::make_shared<Hdf5Spectra>(header, open_with_cache(file, shape, chunk, header.bits),
                                    bitfield, summed, opened.data_problem);
  return opened;
}

}  // namespace

bool is_hdf5_filterbank(const InputFile& file) {
  return is_hdf5(file) && read_hdf5_file(file.path(), [](const H5::H5File& opened) {
           return lowercase(text_attribute(opened, "CLASS")) == "filterbank";
         });
}

OpenedSpectra open_hdf5_spectra(const std::string& path, const InputOptions& options) {
  if (options.type) throw InputError("{}: --dtype does not go with HDF5, which states it", path);
  return read_hdf5_file(path,
                        [&](const H5::H5File& file) { return spectra_in(file, path, options); });
}

}  // namespace pleat
