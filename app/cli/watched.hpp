#pragma once

#include "commands.hpp"
#include "progress_bar.hpp"

namespace pleat::app {

/// A progress bar on a terminal, and a timeline if one is asked for.
struct Watched {
  Timeline timeline;
  ProgressBar bar;

  Watchers watchers(const Options& options) {
    Watchers all{.timeline = options.profile ? &timeline : nullptr};
    if (ProgressBar::is_visible()) all.progress = [this](double done) { bar.show(done); };
    return all;
  }
};

}  // namespace pleat::app
