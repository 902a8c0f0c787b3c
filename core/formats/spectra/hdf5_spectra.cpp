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

std::string text_attribute(hid_t object, const char* name) {
  const Hdf5Id attribute = open_single_attribute(object, name);
  const Hdf5Id type(H5Aget_type(attribute));
  if (H5Tget_class(type) != H5T_STRING) return "";
  std::string text(H5Tget_size(type), '\0');
  if (H5Tis_variable_str(type) <= 0) {
    H5Aread(attribute, type, text.data());
  } else if (char* held = nullptr; H5Aread(attribute, type, &held) >= 0 && held != nullptr) {
    text = held;
    H5free_memory(held);
  }
  return std::string(trim(text.substr(0, text.find('\0'))));
}

SigprocKeys read_attributes(hid_t data) {
  SigprocKeys keys{.texts = {{"source_name", text_attribute(data, "source_name")}}};
  for (const char* name : {"telescope_id", "ibeam", "data_type", "barycentric", "nchans", "tstart",
                           "tsamp", "fch1", "foff", "refdm", "src_raj", "src_dej"}) {
    double value = 0;
    if (H5Aread(open_single_attribute(data, name), H5T_NATIVE_DOUBLE, &value) >= 0) {
      keys.numbers[name] = value;
    }
  }
  return keys;
}

/// Why the samples cannot be decompressed, if so. HDF5 looks for its plugins when asked.
std::optional<std::string> filter_problem(const std::string& path, hid_t layout) {
  for (int i = 0; i < H5Pget_nfilters(layout); ++i) {
    std::array<unsigned, 5> parameters{};
    std::size_t count = parameters.size();
    const H5Z_filter_t filter =
        H5Pget_filter2(layout, i, nullptr, &count, parameters.data(), 0, nullptr, nullptr);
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
Hdf5Id open_with_cache(hid_t file, const Extents& shape, const Extents& chunk, Count bits) {
  const auto bytes = [&](const Extents& extents) {
    return static_cast<double>(chunk[0]) * static_cast<double>(extents[1] * extents[2]) * bits / 8;
  };
  const double size = std::min(4 * bytes(shape) + 64 * kMebibyte, 1024.0 * kMebibyte);
  const double slots = std::min(10 * size / std::max(bytes(chunk), 1.0), 1e6);
  const Hdf5Id access(H5Pcreate(H5P_DATASET_ACCESS));
  H5Pset_chunk_cache(access, static_cast<std::size_t>(slots) | 1, static_cast<std::size_t>(size),
                     0.0);  // the oldest goes first, even if an unused IF leaves it partly unread
  return Hdf5Id(H5Dopen2(file, "data", access));
}

class Hdf5Spectra : public SpectrumSource {
 public:
  Hdf5Spectra(SpectraHeader header, Hdf5Id data, bool bitfield, Count summed,
              std::optional<std::string> problem)
      : header_(std::move(header)),
        data_(std::move(data)),
        bitfield_(bitfield),
        summed_(summed),
        problem_(std::move(problem)) {}

  [[nodiscard]] const SpectraHeader& header() const override { return header_; }

  void read(Interval spectra, std::span<std::byte> out) const override {
    if (problem_) throw InputError("{}", *problem_);
    out = out.first(spectra.size() * header_.spectrum_bytes());
    if (header_.encoding == Encoding::bytes) {
      return read_slab(spectra, 0, bitfield_ ? H5T_NATIVE_B8 : H5T_NATIVE_UINT8, out.data());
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
    if (!bitfield_) return read_slab(spectra, product, H5T_NATIVE_FLOAT, out.data());
    std::vector<std::uint16_t> words(out.size());  // HDF5 makes no numbers of bitfields
    read_slab(spectra, product, H5T_NATIVE_B16, words.data());
    std::copy(words.begin(), words.end(), out.begin());
  }

  void read_slab(Interval spectra, hsize_t product, hid_t type, void* out) const {
    const auto lock = enter_hdf5();
    const Extents start{static_cast<hsize_t>(spectra.begin), product, 0};
    const Extents size{static_cast<hsize_t>(spectra.size()), 1, header_.frequencies.size()};
    const Hdf5Id in_file(H5Dget_space(data_));
    const Hdf5Id in_memory(H5Screate_simple(3, size.data(), nullptr));
    H5Sselect_hyperslab(in_file, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr);
    if (H5Dread(data_, type, in_memory, in_file, H5P_DEFAULT, out) < 0) {
      throw InputError("{}: damaged between spectra {} and {}", header_.observation.path,
                       spectra.begin, spectra.end);
    }
  }

  SpectraHeader header_;
  Hdf5Id data_;  // keeps the file open
  bool bitfield_;
  Count summed_;  // IFs
  std::optional<std::string> problem_;
};

/// Sets the depth and the encoding. Returns whether the samples are declared as bitfields.
bool describe_elements(hid_t data, SpectraHeader& header) {
  const Hdf5Id type(H5Dget_type(data));
  const H5T_class_t kind = H5Tget_class(type);
  header.bits = 8 * static_cast<Count>(H5Tget_size(type));
  const bool whole = (kind == H5T_INTEGER || kind == H5T_BITFIELD) && header.bits <= 16;
  if (!whole && !(kind == H5T_FLOAT && (header.bits == 32 || header.bits == 64))) {
    throw InputError("{}: the samples must be 8- or 16-bit integers, or 32- or 64-bit floats",
                     header.observation.path);
  }
  header.observation.type = type_of_depth(header.bits, H5Tget_sign(type) == H5T_SGN_2);
  header.encoding = header.observation.type == SampleType::uint8 && header.ifs == 1
                        ? Encoding::bytes
                        : Encoding::floats;
  return kind == H5T_BITFIELD;
}

}  // namespace

bool is_hdf5_filterbank(const InputFile& file) {
  if (!is_hdf5(file)) return false;
  const auto lock = enter_hdf5();
  return lowercase(text_attribute(open_hdf5_file(file.path()), "CLASS")) == "filterbank";
}

OpenedSpectra open_hdf5_spectra(const std::string& path, const InputOptions& options) {
  if (options.type) throw InputError("{}: --dtype does not go with HDF5, which states it", path);
  const auto lock = enter_hdf5();
  const Hdf5Id file = open_hdf5_file(path);
  OpenedSpectra opened;
  SpectraHeader header;
  Extents shape{};
  Extents chunk{};
  bool bitfield = false;
  {  // A cache's size counts only when its dataset is not already open.
    const Hdf5Id data(H5Dopen2(file, "data", H5P_DEFAULT));
    const Hdf5Id space(H5Dget_space(data));
    if (H5Sget_simple_extent_ndims(space) != 3) {
      throw InputError("{}: has no dataset 'data' of the shape (time, IF, channel)", path);
    }
    H5Sget_simple_extent_dims(space, shape.data(), nullptr);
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
    const Hdf5Id layout(H5Dget_create_plist(data));
    H5Pget_chunk(layout, 3, chunk.data());
    opened.data_problem = filter_problem(path, layout);
  }
  const Count summed = ifs_to_sum(header.observation, header.ifs, options, opened.unnamed_ifs);
  opened.source =
      std::make_shared<Hdf5Spectra>(header, open_with_cache(file, shape, chunk, header.bits),
                                    bitfield, summed, opened.data_problem);
  return opened;
}

}  // namespace pleat
