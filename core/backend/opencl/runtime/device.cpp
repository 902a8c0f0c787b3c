#include "backend/opencl/runtime/device.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <fstream>
#include <sstream>

#include "base/embedded.hpp"
#include "base/files/user_folders.hpp"
#include "base/text.hpp"

namespace pleat::opencl {
namespace {

namespace fs = std::filesystem;

constexpr const char* kBuildOptions = "-cl-std=CL1.2 -w";

/// NVIDIA reports 256 as the limit on every kernel's groups, though larger ones run.
bool tells_limits(const DeviceInfo& device) {
  return device.nvidia_generation == 0;
}

std::string source_of(const ProgramSpec& spec) {
  std::string source;
  for (const auto& [name, value] : spec.macros)
    source += fmt::format("#define {} {}\n", name, value);
  std::vector<std::string> files{"records.h"};
  files.insert(files.end(), spec.files.begin(), spec.files.end());
  for (const std::string& file : files) {
    source += fmt::format("#line 1 \"{}\"\n{}\n", file, embedded_text("kernels/" + file));
  }
  return source;
}

/// A cache entry is this line, then the binary. Drivers may crash on a damaged binary, so the line
/// holds its hash.
std::string entry_header(std::string_view key, std::string_view binary) {
  const std::hash<std::string_view> hash;
  return fmt::format("{} {:016x}\n", key.size(), hash(binary));
}

std::optional<cl::Program> load_cached(const fs::path& path, const std::string& key,
                                       const std::string& options, const cl::Context& context,
                                       const cl::Device& device) {
  std::ostringstream stream;
  stream << std::ifstream(path, std::ios::binary).rdbuf();
  const std::string entry = std::move(stream).str();
  const auto binary = std::string_view(entry).substr(entry.find('\n') + 1);
  if (!entry.starts_with(entry_header(key, binary))) return std::nullopt;
  try {
    cl::Program program(context, {device}, cl::Program::Binaries{{binary.begin(), binary.end()}});
    program.build(options.c_str());
    return program;
  } catch (const cl::Error&) {
    return std::nullopt;
  }
}

/// A cache that cannot be written only costs time, so failures pass in silence.
void store_cached(const fs::path& path, const std::string& key, const cl::Program& program) {
  const auto bytes = program.getInfo<CL_PROGRAM_BINARIES>().front();
  const std::string binary(bytes.begin(), bytes.end());
  const fs::path partial = fmt::format("{}.{}", path.string(), getpid());
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  std::ofstream(partial, std::ios::binary) << entry_header(key, binary) << binary;
  fs::rename(partial, path, ignored);
}

}  // namespace

Device::Device(const DeviceInfo& given)
    : infos_{given},
      info_(&infos_.back()),
      handle_(all_devices().at(info().index)),
      context_(handle_),
      pinned_(context_, handle_, info().shares_host_memory) {
  if (info().language < kLeastLanguage) {
    throw InputError("{} has OpenCL C {}.{}, and pleat needs 1.2", info().name,
                     info().language / 10, info().language % 10);
  }
}

// Each caller gets a kernel of its own, as setting arguments is the one call that is not
// thread-safe.
cl::Kernel& BuiltKernel::handle() {
  if (made() != nullptr) return made;
  made = cl::Kernel(program.get(), name);
  if (made.getInfo<CL_KERNEL_NUM_ARGS>() != parameters)
    throw RunError("the kernel {} does not take {} arguments", name, parameters);
  return made;
}

std::shared_future<cl::Program> Device::program(const ProgramSpec& spec) {
  const std::string source = source_of(spec);
  const std::string options = fmt::format("{} {}", kBuildOptions, spec.options);

  const std::string key = fmt::format("{}\n{}\n{}\n{}\n{}", info().platform, info().name,
                                      info().driver, options, source);
  const auto build = [this, key, source, options, file = spec.files.back()] {
    const fs::path folder = cache_folder();
    const fs::path path =
        folder / "programs" / fmt::format("{:016x}", std::hash<std::string>()(key));
    if (!folder.empty()) {
      if (auto cached = load_cached(path, key, options, context_, handle_)) return *cached;
    }
    cl::Program built(context_, source);
    try {
      built.build(options.c_str());
    } catch (const cl::BuildError& error) {
      throw RunError("{} did not build for {}:\n  {}", file, info().name,
                     fmt::join(split(trim(error.getBuildLog().front().second), "\n"), "\n  "));
    }
    if (!folder.empty()) store_cached(path, key, built);
    return built;
  };
  const std::scoped_lock lock(mutex_);
  std::shared_future<cl::Program>& program = programs_[key];
  if (program.valid()) return program;
  program = std::async(std::launch::deferred, build);
  if (tells_limits(info())) return program;
  // NVIDIA's driver compiles one at a time, in no order. So they queue here, and one that is
  // waited for goes first.
  compiling_ = std::async(std::launch::async, [earlier = std::move(compiling_), program]() mutable {
    if (earlier.valid()) earlier.get();
    program.wait();
  });
  return program;
}

BuiltKernel Device::built(const ProgramSpec& spec, const char* name, Count group,
                          Count parameters) {
  BuiltKernel kernel{name, parameters, program(spec)};
  if (!tells_limits(info())) return kernel;
  const auto most =
      static_cast<Count>(kernel.handle().getWorkGroupInfo<CL_KERNEL_WORK_GROUP_SIZE>(handle_));
  if (group > most) {
    const std::scoped_lock lock(mutex_);
    DeviceInfo& lowered = infos_.emplace_back(info());
    lowered.max_group = std::min(lowered.max_group, most);
    info_ = &lowered;
    throw LimitError("the kernel {} runs in groups of at most {} work-items on {}, not {}", name,
                     most, info().name, group);
  }
  return kernel;
}

Count fitting_group(const DeviceInfo& device, Count wanted) {
  return static_cast<Count>(std::bit_floor<std::uint64_t>(std::min(wanted, device.max_group)));
}

void require_group_fits(const DeviceInfo& device, Count work_items, Count local_bytes,
                        std::string_view setting) {
  if (work_items > device.max_group) {
    throw LimitError("{} asks for {} work-items in a group; the limit of {} is {}", setting,
                     work_items, device.name, device.max_group);
  }
  if (local_bytes > device.local_bytes) {
    throw LimitError("{} asks for {} bytes of local memory; the limit of {} is {}", setting,
                     local_bytes, device.name, device.local_bytes);
  }
}

}  // namespace pleat::opencl
