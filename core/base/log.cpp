#include "base/log.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>

#include "base/text.hpp"

namespace pleat::log {
namespace {

std::atomic<Sink> diverted_to = nullptr;
std::atomic<Level> least_written = Level::info;

/// As one write, so that threads' lines do not mix.
void write_line(Level level, const std::string& text) {
  constexpr std::array kNames{"info", "warning", "error"};
  constexpr std::array kColours{"32", "1;33", "1;31"};
  const auto index = static_cast<std::size_t>(level);
  // On a terminal, first wipe the line: it may hold the progress bar.
  const std::string line = isatty(STDERR_FILENO) != 0
                               ? fmt::format("\r\033[K\033[{}m{}\033[m: {}\n", kColours.at(index),
                                             kNames.at(index), text)
                               : fmt::format("{}: {}\n", kNames.at(index), text);
  std::fputs(line.c_str(), stderr);
}

}  // namespace

void write(Level level, const std::string& message) {
  constexpr std::string_view kNextLine = "\n  ";
  std::string text;
  std::string_view rest = message;
  for (std::size_t end = 0; (end = rest.find(kNextLine)) != std::string_view::npos;) {
    text.append(printable(rest.substr(0, end))).append(kNextLine);
    rest.remove_prefix(end + kNextLine.size());
  }
  text += printable(rest);
  if (const Sink sink = diverted_to) return sink(level, text);
  if (level >= least_written) write_line(level, text);
}

void divert(Sink sink) {
  diverted_to = sink;
}

void set_threshold(Level level) {
  least_written = level;
}

Silence::Silence() : before_(least_written.exchange(Level::error)) {}

Silence::~Silence() {
  least_written = before_;
}

}  // namespace pleat::log
