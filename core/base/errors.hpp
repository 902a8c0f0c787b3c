#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <utility>

namespace pleat {

/// Bad usage or bad input: something the user can mend. The program exits with status 2.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// A setting asks for more than the device or the memory budget allows.
class LimitError : public InputError {
 public:
  using InputError::InputError;
};

/// A failure while running, such as a device error or a full disk. The program exits with status 1.
class RunError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit RunError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

/// Runs `work`, and puts the name of a file, or of a key, before the message of any InputError that
/// lacks it.
template <typename Work>
auto naming_file(const std::string& path, const Work& work) {
  try {
    return work();
  } catch (const InputError& error) {
    if (std::string_view(error.what()).starts_with(path + ": ")) throw;
    throw InputError("{}: {}", path, error.what());
  }
}

}  // namespace pleat
