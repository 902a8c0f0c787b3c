#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <new>

#include "base/errors.hpp"
#include "base/files/output_file.hpp"
#include "base/log.hpp"
#include "base/parallel.hpp"
#include "commands.hpp"

namespace {

int run(int argc, const char* const* argv) {
  using namespace pleat;
  try {
    remove_partial_files_on_signal();
    return app::run_command_line(argc, argv);
  } catch (const InputError& error) {
    log::error("{}", error.what());
    return app::kBadInput;
  } catch (const std::bad_alloc&) {
    log::error("out of memory; a lower memory.limit_mb may help");
  } catch (const std::exception& error) {
    log::error("{}", error.what());
  }
  return app::kFailure;
}

}  // namespace

int main(int argc, char** argv) {
  const int status = run(argc, argv);
  if (std::fflush(stdout) != 0 && status != pleat::app::kFailure) {
    pleat::log::error("standard output cannot be written: {}", std::strerror(errno));
    return pleat::app::kFailure;
  }
  pleat::end_threads();
  // The libraries' exit handlers do nothing else that is needed. A GPU driver's are slow, and
  // HDF5's crashes on a file of periodograms that a full disk kept it from closing.
  std::_Exit(status);
}
