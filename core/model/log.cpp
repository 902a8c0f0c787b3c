#include "model/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

namespace pleat::log {
namespace {

spdlog::logger& logger() {
  static const auto instance = [] {
    auto made = spdlog::stderr_color_mt("pleat");
    // On a terminal, first wipe the line: it may hold the progress bar.
    made->set_pattern(isatty(STDERR_FILENO) != 0 ? "\r\033[K%^%l%$: %v" : "%l: %v");
    return made;
  }();
  return *instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  switch (level) {
    case Level::info:
      return spdlog::level::info;
    case Level::warning:
      return spdlog::level::warn;
    case Level::error:
      break;
  }
  return spdlog::level::err;
}

}  // namespace

void write(Level level, const std::string& message) {
  logger().log(to_spdlog(level), spdlog::string_view_t(message));
}

void set_threshold(Level level) {
  logger().set_level(to_spdlog(level));
}

}  // namespace pleat::log
