#include "formats/series/hdf5_series.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/errors.hpp"
#include "base/files/hdf5_access.hpp"
#include "formats/series/samples.hpp"

namespace pleat {
namespace {

/// Empty unless it has real numbers, with one axis longer than 1.
std::vector<hsize_t> series_extents(const H5::DataSet& dataset) {
  const H5T_class_t kind = dataset.getTypeClass();
  if (kind != H5T_INTEGER && kind != H5T_FLOAT) return {};
  const H5::DataSpace space = dataset.getSpace();
  std::vector<hsize_t> extents(space.getSimpleExtentNdims());
  space.getSimpleExtentDims(extents.data());
  if (std::ranges::count(extents, 1) != std::ssize(extents) - 1) return {};
  return std::ranges::min(extents) > 0 ? extents : std::vector<hsize_t>();
}

H5::DataSet dataset_in(const H5::H5File& file, const std::string& name, const std::string& path) {
  try {
    return file.openDataSet(name);
  } catch (const H5::Exception&) {
    throw InputError("{}: it has no dataset '{}'", path, name);
  }
}

std::string only_series_in(const H5::H5File& file, const std::string& path) {
  std::vector<std::string> names;
  const auto note = [](H5::H5Object&, std::string name, const auto* object, void* found) {
    if (object->type == H5O_TYPE_DATASET)
      static_cast<std::vector<std::string>*>(found)->push_back(std::move(name));
    return 0;
  };
  file.openGroup("/").visit(H5_INDEX_NAME, H5_ITER_INC, note, &names, H5O_INFO_BASIC);
  std::erase_if(names, [&](const std::string& name) {
    return series_extents(file.openDataSet(name)).empty();
  });
  if (names.size() == 1) return names.front();
  if (names.empty()) throw InputError("{}: it has no dataset of numbers with one axis", path);
  throw InputError("{}: give --dataset, as {} could be the series: {:.300}", path, names.size(),
                   fmt::to_string(fmt::join(names, ", ")));
}

/// From the dataset, or else the nearest group above it.
double tsamp_attribute(const H5::H5File& file, std::string object, const std::string& path) {
  for (object.insert(object.begin(), '/');;
       object.resize(std::max<std::size_t>(object.rfind('/'), 1))) {
    const bool is_group = file.childObjType(object) == H5O_TYPE_GROUP;
    const auto stated_by = [&](const H5::H5Object& holder) {
      const std::optional<double> tsamp = number_attribute(holder, "tsamp");
      if (!tsamp && holder.attrExists("tsamp"))
        throw InputError("{}: its attribute 'tsamp' is not one number, so give --tsamp", path);
      return tsamp;
    };
    const std::optional<double> tsamp =
        is_group ? stated_by(file.openGroup(object)) : stated_by(file.openDataSet(object));
    if (tsamp) return *tsamp;
    if (object == "/") throw InputError("{}: it has no attribute 'tsamp', so give --tsamp", path);
  }
}

double load_h5_series(const std::string& path, const std::string& name,
                      const std::vector<hsize_t>& extents, std::span<float> samples) {
  return read_hdf5_file(path, [&](const H5::H5File& file) {
    const H5::DataSet dataset = dataset_in(file, name, path);
    if (series_extents(dataset) != extents) {
      throw InputError("{}: changed while it was being read", path);
    }
    const H5::DataSpace stored = dataset.getSpace();
    const auto axis = std::ranges::max_element(extents) - extents.begin();
    return narrow_samples(samples, [&](Count first, std::span<double> piece) {
      std::vector<hsize_t> start(extents.size(), 0);
      std::vector<hsize_t> count(extents.size(), 1);
      start[axis] = first;
      count[axis] = piece.size();
      stored.selectHyperslab(H5S_SELECT_SET, count.data(), start.data());
      const H5::DataSpace room(static_cast<int>(count.size()), count.data());
      try {
        dataset.read(piece.data(), H5::PredType::NATIVE_DOUBLE, room, stored);
      } catch (const H5::Exception&) {
        throw InputError("{}: '{}' is damaged, or needs a compression plugin that HDF5 cannot find",
                         path, name);
      }
    });
  });
}

}  // namespace

OpenedSeries open_hdf5_series(const std::string& path, const InputOptions& options) {
  return read_hdf5_file(path, [&](const H5::H5File& file) -> OpenedSeries {
    const std::string name = options.dataset.empty() ? only_series_in(file, path) : options.dataset;
    const H5::DataSet dataset = dataset_in(file, name, path);
    const std::vector<hsize_t> extents = series_extents(dataset);
    if (extents.empty() || std::ranges::max(extents) > hsize_t{1} << 50) {
      throw InputError("{}: '{}' is not up to 2^50 numbers along one axis", path, name);
    }
    require_room_for_chunk(path, dataset);
    return {
        .header = {.path = path,
                   .format = "hdf5",
                   .shape = {static_cast<Count>(std::ranges::max(extents)),
                             options.tsamp ? *options.tsamp : tsamp_attribute(file, name, path)},
                   .data_path = path,
                   .type = SampleType::float64,
                   .load = std::bind_front(load_h5_series, path, name, extents)}};
  });
}

}  // namespace pleat
