#pragma once

#include <H5Cpp.h>

#include <mutex>
#include <optional>
#include <string>

#include "base/errors.hpp"
#include "base/files/input_file.hpp"

namespace pleat {

bool is_hdf5(const InputFile& file);

/// Hold this over every use of HDF5, the destructors of its C++ classes included. Its state is
/// shared by all files. Only some builds have a lock of their own, and that covers only the C
/// calls.
[[nodiscard]] std::unique_lock<std::recursive_mutex> enter_hdf5();

/// File access properties. HDF5 would refuse every file on a file system that has no locks.
H5::FileAccPropList access_without_locks();

/// Has the file that is created with these properties written to `image`, and not to disk.
void keep_in_memory(const H5::FileAccPropList& access, std::string& image);

/// Gives the open file to `work`, under the lock. HDF5's exceptions, which are no std::exception,
/// become an InputError that names the file.
auto read_hdf5_file(const std::string& path, const auto& work) {
  const auto lock = enter_hdf5();
  try {
    return work(
        H5::H5File(path, H5F_ACC_RDONLY, H5::FileCreatPropList::DEFAULT, access_without_locks()));
  } catch (const H5::Exception&) {
    throw InputError("{}: this HDF5 file is cut off, damaged or being written", path);
  }
}

/// The attribute must be one string. It is empty if it was never written.
std::string text_of(const H5::Attribute& attribute);

/// None unless it is there and is one number.
std::optional<double> number_attribute(const H5::H5Object& object, const char* name);

/// HDF5 decompresses a chunk whole, however little of it is read. Throws a LimitError if the
/// dataset's chunks are too large for that.
void require_room_for_chunk(const std::string& path, const H5::DataSet& dataset);

}  // namespace pleat
