#include "backend/opencl/spectra/device_store.hpp"

#include "backend/opencl/spectra/sum_tiles.hpp"
#include "backend/subband_folding.hpp"

namespace pleat::opencl {
namespace {

constexpr Count kStoreTile = Count{1} << kMostCoaddBits;
constexpr Count kRowAlignment = 16;  // samples, so that kernels can load several at once
constexpr Count kStoreGroup = 128;
constexpr Count kModelRows = 16;   // a sub-band of the usual 1024 channels
constexpr Count kLocalBins = 256;  // a run has few coadds for each of more
static_assert(sizeof(ComponentPlace) == sizeof(cl_long2));

}  // namespace

DeviceStore::DeviceStore(Device& device, Dispatcher& dispatcher, const StoreLayout& layout,
                         Count width)
    : device_(device),
      dispatcher_(dispatcher),
      layout_(layout),
      rows_(layout.rows()),
      pitch_(round_up(width, kRowAlignment)),
      group_(fitting_group(device.info(), kStoreGroup)),
      counts_(device.allocate<cl_short>(rows_ * pitch_ + kTileOverrun)) {}

ProgramSpec DeviceStore::program(const Device& device) {
  ProgramSpec spec{.files = {"spectra/store.cl", "spectra/fold.cl"}};
  spec.define("FOLD_UNIT", 1 << kFoldFractionBits).define("LOCAL_BINS", kLocalBins);
  spec.define("GROUP", fitting_group(device.info(), kStoreGroup));
  return spec.define("TILE", kStoreTile).define("ROWS", kModelRows);
}

void DeviceStore::add(const Components& model, const std::vector<ComponentPlace>& places, int sign,
                      Count length) {
  std::vector<ComponentRecord> records;
  std::vector<float> numbers;
  for (std::size_t c = 0; c < model.size(); ++c) {
    // Only the values that the window needs are sent.
    const Component& own = model[c];
    Bounds<Count> firsts{places[c].first, places[c].first};
    for (std::size_t i = c; i < places.size(); i += model.size())
      firsts = {std::min(firsts.min, places[i].first), std::max(firsts.max, places[i].first)};
    const auto value_at = [&](Count sample) {
      return std::clamp<Count>(sample >> own.coadd_bits, 0, std::ssize(own.values) - 1);
    };
    const Interval values{value_at(firsts.min),
                          value_at(firsts.max + round_up(length, kStoreTile)) + 1};
    records.push_back({std::ssize(numbers) - values.begin, u64(std::ssize(numbers) + values.size()),
                       u32(std::ssize(own.values) - 1), u32(own.coadd_bits), u32(own.part_bits),
                       u32(own.subbands)});
    numbers.reserve(model.size() * (values.size() + own.weights.size()));
    numbers.insert(numbers.end(), own.values.begin() + values.begin,
                   own.values.begin() + values.end);
    numbers.insert(numbers.end(), own.weights.begin(), own.weights.end());
  }
  explained("subtracting from spectra", [&] {
    build(add_model_, "add_model");
    dispatcher_.run(add_model_,
                    {ceil_div(rows_, kModelRows) * ceil_div(length, kStoreTile), group_, 1,
                     bytes_of<cl_short>(2 * rows_ * length)},
                    counts_, pitch_, length, rows_, components_.send(device_, dispatcher_, records),
                    records.size(), places_.send(device_, dispatcher_, places),
                    numbers_.send(device_, dispatcher_, std::move(numbers)), store_unit(rows_),
                    sign);
    dispatcher_.flush();
  });
}

void DeviceStore::clear(Interval samples) {
  explained("blanking spectra", [&] {
    build(clear_samples_, "clear_samples");
    dispatcher_.run(
        clear_samples_,
        {ceil_div(samples.size(), group_), group_, rows_, bytes_of<cl_short>(samples.size())},
        counts_, pitch_, samples.begin, samples.size());
  });
}

LaterCoadds DeviceStore::sum_coadds(const SubbandSums& request, Count first, Count coadds) {
  return explained("summing sub-bands", [&]() -> LaterCoadds {
    const Buffer<float>& sums = make_coadds(request, first, coadds);
    Landing<float>& landing = landings_.at(turn_);
    landing.fetch(device_, dispatcher_, sums, coadds * request.subbands);
    return [&landing, this] {
      return explained("summing sub-bands", [&] { return landing.take(dispatcher_); });
    };
  });
}

const Buffer<float>& DeviceStore::make_coadds(const SubbandSums& request, Count first,
                                              Count coadds) {
  const Count samples = coadds << request.coadd_bits;
  const Count size = coadds * request.subbands;
  const Buffer<float>& sums = coadds_.with_spare_room(device_, size);
  build(sum_coadds_, "sum_coadds");
  dispatcher_.run(sum_coadds_,
                  {request.subbands * ceil_div(samples, kStoreTile), group_, 1,
                   bytes_of<cl_short>(rows_ * samples) + bytes_of<float>(size)},
                  counts_, pitch_, first, rows_, request.subbands,
                  delays_.at(turn_ ^= 1).send(device_, dispatcher_, layout_.delays(request.dm)),
                  request.coadd_bits, coadds, 1 / store_unit(rows_), sums);
  return sums;
}

}  // namespace pleat::opencl
