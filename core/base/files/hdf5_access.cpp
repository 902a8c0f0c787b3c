#include "base/files/hdf5_access.hpp"

#include <array>

namespace pleat {

bool is_hdf5(const InputFile& file) {
  const auto lock = enter_hdf5();
  try {
    return H5::H5File::isHdf5(file.path());
  } catch (const H5::Exception&) {
    return false;
  }
}

std::unique_lock<std::recursive_mutex> enter_hdf5() {
  static std::recursive_mutex mutex;
  std::unique_lock lock(mutex);
  H5::Exception::dontPrint();  // whether it prints errors is set thread by thread
  return lock;
}

H5::FileAccPropList access_without_locks() {
  H5::FileAccPropList access;
  access.setFileLocking(false, true);
  return access;
}

// H5Fget_file_image would be simpler, but spoils the checksum of the superblock.
void keep_in_memory(const H5::FileAccPropList& access, std::string& image) {
  H5FD_file_image_callbacks_t callbacks{
      .image_realloc = [](void*, std::size_t bytes, H5FD_file_image_op_t, void* own) -> void* {
        try {
          static_cast<std::string*>(own)->resize(bytes);
        } catch (const std::bad_alloc&) {
          return nullptr;
        }
        return static_cast<std::string*>(own)->data();
      },
      .image_free = [](void*, H5FD_file_image_op_t, void*) -> herr_t { return 0; },
      .udata_copy = [](void* own) { return own; },
      .udata_free = [](void*) -> herr_t { return 0; },
      .udata = &image};
  access.setCore(512, false);  // the file's length is a multiple of this
  H5Pset_file_image_callbacks(access.getId(), &callbacks);
}

std::string text_of(const H5::Attribute& attribute) {
  const H5::StrType type = attribute.getStrType();
  std::string text(type.getSize(), '\0');
  if (type.isVariableStr()) {
    char* held = nullptr;  // HDF5's own reading into a std::string crashes if this stays null
    attribute.read(type, static_cast<void*>(&held));
    if (held != nullptr) text = held;
    H5free_memory(held);
  } else {
    attribute.read(type, text.data());
  }
  return text.substr(0, text.find('\0'));
}

std::optional<double> number_attribute(const H5::H5Object& object, const char* name) {
  try {
    const H5::Attribute attribute = object.openAttribute(name);
    if (attribute.getSpace().getSimpleExtentNpoints() != 1) return std::nullopt;
    double value = 0;
    attribute.read(H5::PredType::NATIVE_DOUBLE, &value);
    return value;
  } catch (const H5::Exception&) {
    return std::nullopt;
  }
}

void require_room_for_chunk(const std::string& path, const H5::DataSet& dataset) {
  const H5::DSetCreatPropList layout = dataset.getCreatePlist();
  if (layout.getLayout() != H5D_CHUNKED || layout.getNfilters() == 0) return;
  std::array<hsize_t, H5S_MAX_RANK> extents{};
  const int rank = layout.getChunk(H5S_MAX_RANK, extents.data());
  auto bytes = static_cast<double>(dataset.getDataType().getSize());
  for (int axis = 0; axis < rank; ++axis) bytes *= static_cast<double>(extents[axis]);
  require_room(path, 2 * bytes, "unpacking one of its chunks");  // a filter's input and output
}

}  // namespace pleat
