#pragma once

#include "backend/opencl/preparation.hpp"

namespace pleat::opencl {

/// Where each range lies in what the screen writes of one series. Each list ends with the length of
/// the whole.
struct FourierLayout {
  FourierLayout(const Plan& plan, const Usage& usage);

  Count reach = 0;  // amplitudes that the screen reads
  std::vector<Count> first_cells{0};
  std::vector<Count> first_values{0};  // of the noise floor's samples
  std::vector<Count> first_kept{0};    // of every trial's S/N; all 0 unless those are wanted

  [[nodiscard]] Count cells() const { return first_cells.back(); }
  /// At most.
  [[nodiscard]] Count nominees() const { return cells() / 2; }
};

/// A program of the screen's words. Throws a LimitError if the
/// settings do not suit the device.
ProgramSpec fourier_program(std::vector<std::string> files, const Plan& plan,
                            const DeviceInfo& device);

}  // namespace pleat::opencl
