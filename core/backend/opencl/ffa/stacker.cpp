#include "backend/opencl/ffa/stacker.hpp"

#include "backend/opencl/device_bank.hpp"

namespace pleat::opencl {

Stacker::Stacker(Device& device, Dispatcher& dispatcher)
    : device_(device), dispatcher_(dispatcher), group_(fitting_group(device.info(), 256)) {
  device.build(kernel_, {.files = {"ffa/stack.cl"}}, "add_evidence", group_);
}

void Stacker::add(const Buffer<float>& envelopes, Count first, const EvidenceTarget& target) {
  const EvidenceMap& map = *target.map;
  if (!tables_.contains(target.map)) {
    std::erase_if(tables_, [](const auto& own) { return own.first.expired(); });
    tables_[target.map] = {device_.table(map.trials), device_.table(map.shifts)};
  }
  const auto& [trials, shifts] = tables_[target.map];
  const Count columns = target.grid->length();
  dispatcher_.run(
      kernel_,
      {ceil_div(columns, group_), group_, std::ssize(map.shifts), bytes_of<float>(4 * columns)},
      envelopes, first, trials, shifts, std::log(map.chances),
      dynamic_cast<const DeviceBank&>(*target.grid).buffer(), columns, target.first_row);
}

}  // namespace pleat::opencl
