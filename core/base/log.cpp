#include "base/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/ansicolor_sink.h>
#include <unistd.h>

#include <atomic>

#include "base/text.hpp"

namespace pleat::log {
namespace {

std::atomic<Sink> diverted_to = nullptr;
thread_local Held::Messages* held_in = nullptr;

/// Not in spdlog's registry, which belongs to the program that links pleat.
spdlog::logger& logger() {
  static spdlog::logger own = [] {
    const bool is_terminal = isatty(STDERR_FILENO) != 0;
    spdlog::logger made("pleat",
                        std::make_shared<spdlog::sinks::ansicolor_stderr_sink_mt>(
                            is_terminal ? spdlog::color_mode::always : spdlog::color_mode::never));
    // On a terminal, first wipe the line: it may hold the progress bar.
    made.set_pattern(is_terminal ? "\r\033[K%^%l%$: %v" : "%l: %v");
    return made;
  }();
  return own;
}

// Ours are spdlog's three from info on.
static_assert(spdlog::level::err - spdlog::level::info == static_cast<int>(Level::error));

spdlog::level::level_enum to_spdlog(Level level) {
  return static_cast<spdlog::level::level_enum>(spdlog::level::info + static_cast<int>(level));
}

}  // namespace

void write(Level level, const std::string& message) {
  if (held_in != nullptr) {
    held_in->emplace_back(level, message);
    return;
  }
  constexpr std::string_view kNextLine = "\n  ";
  std::string text;
  std::string_view rest = message;
  for (std::size_t end = 0; (end = rest.find(kNextLine)) != std::string_view::npos;) {
    text.append(printable(rest.substr(0, end))).append(kNextLine);
    rest.remove_prefix(end + kNextLine.size());
  }
  text += printable(rest);
  if (const Sink sink = diverted_to) return sink(level, text);
  logger().log(to_spdlog(level), spdlog::string_view_t(text));
}

void divert(Sink sink) {
  diverted_to = sink;
}

void set_threshold(Level level) {
  logger().set_level(to_spdlog(level));
}

Held::Held(Messages& messages) {
  held_in = &messages;
}

Held::~Held() {
  held_in = nullptr;
}

Silence::Silence() : before_(static_cast<Level>(logger().level() - spdlog::level::info)) {
  set_threshold(Level::error);
}

Silence::~Silence() {
  set_threshold(before_);
}

}  // namespace pleat::log
