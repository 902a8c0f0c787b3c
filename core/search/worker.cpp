#include "search/worker.hpp"

#include "base/log.hpp"
#include "search/group_run.hpp"

namespace pleat {

void Worker::run(const TrialJob& job, const Machine& machine, SeriesFeed& feed) {
  const Observation& observation = job.observation;
  spot_check_.resume();
  const SourceMemory source = observation.source->memory(observation, machine);
  feed.take_out(job.subtraction);

  for (Count index = 0; index < std::ssize(observation.groups); ++index) {
    if (job.queue.wanted(index) == 0) continue;
    const ScheduledGroup& group = observation.groups[index];
    progress_ = [&](double trials) { job.progress(trials * static_cast<double>(group.work)); };

    std::optional<SeriesMaker> maker;
    std::vector<std::unique_ptr<SeriesBank>> banks;
    GroupBudget budget;
    try {
      budget = budget_group(
          observation, group, machine, source, job.queue.wanted(index),
          {.periodograms = job.periodograms, .envelopes = static_cast<bool>(job.stack)});
      maker.emplace(observation, group, feed, machine, budget);
      budget.usage.timeline = machine.timeline;
      if (job.progress) budget.usage.progress = [this](double trials) { progress_(trials); };
      prepare(std::move(budget.plan), budget.usage);
      banks.resize(budget.banks);
      for (auto& bank : banks) bank = backend_.make_bank(budget.bank_rows, group.shape.samples);
    } catch (const InputError& error) {
      if (observation.is_one_whole) throw;
      for (std::vector<Count> trials; !(trials = job.queue.take(index, 1)).empty();) {
        const TrialKey key = key_of(group, trials.front());
        job.found({key, {}, fmt::format("{}: {}", observation.file_of(key.series), error.what())});
      }
      continue;
    }
    if (const double share = maker->conditioner().removed_share(); index == 0 && share > 0) {
      log::info("interference lines take up {:.2f}% of the spectrum", 100 * share);
    }

    try {
      naming_file(observation.file_of(group.series.front()), [&] {
        run_group({observation, index, job.queue, *maker, prepared_->plan, *prepared_->searcher,
                   spot_check_, job.found, job.stack, machine.threads},
                  banks, budget.bank_rows);
      });
    } catch (...) {
      prepared_.reset();  // it may have batches under way
      throw;
    }
  }
}

void Worker::prepare(Plan plan, const Usage& usage) {
  PlanKey key{.settings = plan.settings,
              .machine = plan.machine,
              .shape = plan.shape,
              .series = usage.series,
              .periodograms = usage.periodograms,
              .envelopes = usage.envelopes,
              .from_bank = usage.from_bank,
              .timed = usage.timeline != nullptr,
              .watched = static_cast<bool>(usage.progress)};
  for (const RangePlan& part : plan.ranges) key.ranges.push_back(part.range);
  if (prepared_ && prepared_->key == key) return;
  prepared_.reset();
  auto fresh = std::make_unique<Prepared>(Prepared{std::move(key), std::move(plan)});
  fresh->searcher = backend_.prepare(fresh->plan, usage);
  prepared_ = std::move(fresh);
}

}  // namespace pleat
