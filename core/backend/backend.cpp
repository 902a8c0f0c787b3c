#include "backend/backend.hpp"

#include <algorithm>

#include "backend/host_passes.hpp"

namespace pleat {

std::unique_ptr<SeriesBank> Backend::make_bank(Count rows, Count length) {
  return std::make_unique<HostBank>(rows, length);
}

std::unique_ptr<SeriesPasses> Backend::make_passes(const PassesJob& job) {
  return make_host_passes(job);
}

Count periodogram_bytes(const Plan& plan, const Usage& usage) {
  Count values = 0;
  for (Count range = 0; usage.periodograms && range < std::ssize(plan.ranges); ++range) {
    values += PeriodogramAxes(plan, range).size() + plan.ranges[range].direct.profiles;
  }
  return bytes_of<float>(values);
}

std::vector<float> envelope_of(const Plan& plan, const SeriesResult& result) {
  std::vector<float> envelope;
  for (std::size_t range = 0; range < plan.ranges.size(); ++range) {
    const Periodogram& snrs = result.periodograms.at(range);
    const Count widths = std::ssize(plan.ranges[range].widths());
    for (auto row = snrs.begin(); row != snrs.end(); row += widths)
      envelope.push_back(*std::max_element(row, row + widths));
  }
  return envelope;
}

SeriesResult search_series(Searcher& searcher, std::span<const float> samples,
                           const SampleScale& scale) {
  std::copy(samples.begin(), samples.end(), searcher.samples(0).begin());
  searcher.upload(0, {&scale, 1});
  searcher.launch(0);
  return std::move(searcher.collect(0).front());
}

HostSearcher::HostSearcher(const Plan& plan, const Footprint& footprint)
    : searched_(plan), footprint_(footprint), slots_(footprint.slots) {
  for (Slot& slot : slots_) slot.samples.resize(footprint.batch * plan.shape.samples);
}

std::span<float> HostSearcher::samples(Count slot) {
  return slots_[slot].samples;
}

void HostSearcher::upload(Count slot, std::span<const SampleScale> scales) {
  slots_[slot].scales.assign(scales.begin(), scales.end());
}

void HostSearcher::edit(Count slot,
                        const std::function<std::vector<SampleScale>(SeriesBank&)>& edit) {
  HostBank bank(samples(slot), std::ssize(samples(slot)) / footprint_.batch);
  slots_[slot].scales = edit(bank);
}

void HostSearcher::resample(Count slot, const SeriesBank& bank,
                            std::span<const RowToResample> rows) {
  std::vector<SampleScale>& scales = slots_[slot].scales;
  scales.clear();
  for (const RowToResample& wanted : rows) {
    const std::span series = dynamic_cast<const HostBank&>(bank).at(wanted.row);
    pleat::resample(series, wanted.runs,
                    samples(slot).subspan(scales.size() * series.size(), series.size()));
    scales.push_back(wanted.scale);
  }
}

void HostSearcher::launch(Count slot) {
  slots_[slot].results = search(slots_[slot].samples, slots_[slot].scales);
}

std::vector<SeriesResult> HostSearcher::collect(Count slot) {
  return std::move(slots_[slot].results);
}

void HostSearcher::fetch(Count slot, Count series, std::span<float> samples) {
  std::copy_n(slots_[slot].samples.begin() + series * std::ssize(samples), samples.size(),
              samples.begin());
}

void HostSearcher::add_evidence(Count /*slot*/, Count /*series*/, const SeriesResult& result,
                                std::span<const EvidenceTarget> targets) {
  add_envelope(envelope_of(searched_, result), targets);
}

void add_envelope(std::span<const float> envelope, std::span<const EvidenceTarget> targets) {
  for (const auto& [map, grid, first_row] : targets) {
    std::vector<float> evidence(map->trials.size());
    std::ranges::transform(map->trials, evidence.begin(), [&, chances = map->chances](Count trial) {
      return trial < 0 ? 0 : evidence_of(envelope[trial], chances);
    });
    for (Count r = 0; r < std::ssize(map->shifts); ++r) {
      grid->edit(first_row + r, false,
                 [&, from = evidence.begin() + map->shifts[r]](std::span<float> row) {
                   std::transform(row.begin(), row.end(), from, row.begin(), std::plus());
                 });
    }
  }
}

}  // namespace pleat
