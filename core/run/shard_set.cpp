#include "run/shard_set.hpp"

#include <fmt/ranges.h>

#include "base/log.hpp"

namespace pleat {
namespace {

const RunSetup& setup_of(const SavedWork& shard) {
  return shard.identity.value().setup;
}

Shard number_of(const SavedWork& shard) {
  return setup_of(shard).shard.value();
}

/// Such as "shards 1, 4-6 of 8 are missing". Empty if none is.
std::string missing_shards(const std::map<Count, std::string>& present, Count count) {
  std::vector<std::string> runs;
  for (Count first = 0; first < count; ++first) {
    const auto next = present.lower_bound(first);
    const Count last = (next == present.end() ? count : next->first) - 1;
    if (last < first) continue;
    runs.push_back(last > first ? fmt::format("{}-{}", first, last) : std::to_string(first));
    first = last;
  }
  if (runs.empty()) return "";
  const bool several = count - std::ssize(present) > 1;
  return fmt::format("shard{} {} of {} {} missing", several ? "s" : "", fmt::join(runs, ", "),
                     count, several ? "are" : "is");
}

/// Each file is described by the first shard that could read it.
void learn_inputs(RunIdentity& whole, const RunIdentity& shard) {
  for (std::size_t i = 0; i < whole.inputs.size(); ++i) {
    if (!whole.inputs[i].failure.empty() && shard.inputs[i].failure.empty()) {
      whole.inputs[i] = shard.inputs[i];
    }
  }
}

std::optional<std::string> misfit(const RunIdentity& whole, const RunIdentity& shard) {
  auto found = conflict(whole, shard, [&](Count i) {
    return whole.listed.empty() && !(whole.inputs[i].failure + shard.inputs[i].failure).empty();
  });
  const Count count = whole.setup.shard.value().count;
  if (found || shard.setup.shard.value().count == count) return found;
  return fmt::format("it is one of {} shards, not of {}", shard.setup.shard.value().count, count);
}

}  // namespace

std::vector<SavedWork> read_shards(const std::vector<std::string>& folders) {
  std::vector<SavedWork> shards;
  std::vector<std::string> faults;
  std::map<Count, std::string> present;
  RunIdentity whole;
  for (const std::string& folder : folders) {
    SavedWork shard = read_journal(folder);
    if (!shard.identity || !shard.identity->setup.shard) {
      faults.push_back(folder + " holds no shard: it has no journal of a search with --shard");
      continue;
    }
    const RunIdentity& identity = *shard.identity;
    const Shard number = number_of(shard);
    const std::string name = fmt::format("shard {}/{} in {}", number.index, number.count, folder);
    if (shards.empty()) whole = identity;
    if (const auto cause = misfit(whole, identity)) {
      faults.push_back(
          fmt::format("{} does not match {}: {}", name, shards.front().folder, *cause));
      if (number.count == number_of(shards.front()).count) present.emplace(number.index, folder);
      continue;
    }
    if (const auto [other, is_new] = present.emplace(number.index, folder); !is_new) {
      faults.push_back(fmt::format("{} is repeated: it is also in {}", name, other->second));
    } else if (!shard.finished) {
      faults.push_back(name + " is unfinished; run it again with --resume");
    }
    if (const auto lesser = harmless_difference(whole.setup, identity.setup)) {
      log::warning("{}: {}, so results may differ by rounding from a whole run's", name, *lesser);
    }
    learn_inputs(whole, identity);
    shards.push_back(std::move(shard));
  }
  if (!shards.empty()) {
    const std::string missing = missing_shards(present, number_of(shards.front()).count);
    if (!missing.empty()) faults.push_back(missing);
  }
  if (!faults.empty()) throw InputError("cannot merge:\n  {}", fmt::join(faults, "\n  "));
  std::ranges::sort(shards, {}, [](const SavedWork& shard) { return number_of(shard).index; });
  return shards;
}

void refuse_gap(const std::vector<SavedWork>& shards, const std::string& what) {
  std::vector<std::string> suspects;
  for (const SavedWork& shard : shards) {
    const RunIdentity& identity = shard.identity.value();
    const auto failed = [](const InputMark& input) { return !input.failure.empty(); };
    if (std::ranges::any_of(identity.inputs, failed) ||
        std::ranges::count(identity.costs, 0.0) > 0) {
      suspects.push_back(shard.folder);
    }
  }
  throw InputError(
      "cannot merge: no shard searched all of {}, as they could not all read the same files, and "
      "so "
      "split the work differently. Run these again with --resume: {}",
      what, fmt::join(suspects, ", "));
}

RunIdentity whole_identity(const std::vector<SavedWork>& shards) {
  RunIdentity whole = shards.front().identity.value();
  for (const SavedWork& shard : shards) learn_inputs(whole, shard.identity.value());
  return whole;
}

}  // namespace pleat
