#pragma once

#include <fmt/format.h>

#include <string>
#include <utility>
#include <vector>

/// Messages for people, on standard error.
namespace pleat::log {

enum class Level { info, warning, error };

/// Users' names are made printable. A message may go on in lines that start with two spaces.
void write(Level level, const std::string& message);

/// Drops messages below `level`.
void set_threshold(Level level);

/// Drops all messages but errors while it lasts.
class Silence {
 public:
  Silence();
  ~Silence();
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;

 private:
  Level before_;
};

/// Keeps this thread's messages while it lasts, so that they do not mix with another search's.
class Held {
 public:
  using Messages = std::vector<std::pair<Level, std::string>>;

  explicit Held(Messages& messages);
  ~Held();
  Held(const Held&) = delete;
  Held& operator=(const Held&) = delete;
};

/// May be called from several threads at once.
using Sink = void (*)(Level level, const std::string& message);
/// Sends every message to `sink`, in place of standard error.
void divert(Sink sink);

template <typename... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace pleat::log
