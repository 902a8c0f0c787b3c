#include "results/bursts_h5.hpp"

#include "results/h5_tables.hpp"

namespace pleat::results {

void write_bursts(const H5::H5File& file, const Findings& findings) {
  if (!findings.burst_search) return;
  const BurstSearch& search = *findings.burst_search;
  const H5::Group table = file.createGroup("bursts");
  write_table(table, findings.bursts, findings);
  write_attribute(table, "width_min", search.widths.min);
  write_attribute(table, "width_max", search.widths.max);
  write_attribute(table, "trials", search.trials);
  write_attribute(table, "snr_min", search.snr_min);

  const H5::Group views = file.createGroup("burst_views");
  for (const ViewArray& array : kViewArrays) {
    std::vector<float> all;
    const Count size = array.rows * BurstView::kBins;
    for (Count i = 0; i < std::ssize(findings.bursts); ++i) {
      const std::vector<float>& own = findings.bursts[i].view.*array.values;
      if (own.empty()) continue;
      all.resize(i * size, NAN);
      all.insert(all.end(), own.begin(), own.end());
    }
    std::vector<hsize_t> shape{all.size() / size, BurstView::kBins};
    if (array.rows > 1) shape.insert(shape.begin() + 1, array.rows);
    write_array<float>(views, array.name, all, shape);
  }
}

void read_bursts(const H5::H5File& file, Findings& findings) {
  if (!file.nameExists("bursts")) return;
  const H5::Group table = file.openGroup("bursts");
  const auto number = [&](const char* name) { return read_attribute<double>(table, name); };
  findings.burst_search = {
      {number("width_min"), number("width_max")}, number("trials"), number("snr_min")};
  findings.bursts = read_table<Burst>(table, file.getFileSize(), findings.kind);
}

void read_view(const H5::H5File& file, Count rank, BurstView& view) {
  for (const ViewArray& array : kViewArrays) {
    const H5::DataSet data = file.openDataSet(fmt::format("burst_views/{}", array.name));
    const H5::DataSpace space = data.getSpace();
    const auto size = static_cast<hsize_t>(array.rows) * BurstView::kBins;
    std::array<hsize_t, 3> shape{1, 1, 1};
    if (space.getSimpleExtentNdims() <= 3) space.getSimpleExtentDims(shape.data());
    if (shape[1] * shape[2] != size)
      throw InputError("the arrays of /burst_views do not fit together");
    if (static_cast<hsize_t>(rank) > shape[0]) continue;

    shape[0] = 1;
    const std::array<hsize_t, 3> first{static_cast<hsize_t>(rank - 1)};
    space.selectHyperslab(H5S_SELECT_SET, shape.data(), first.data());
    std::vector<float> values(size);
    data.read(values.data(), type_of<float>(), H5::DataSpace(1, &size), space);
    if (!std::isnan(values.front())) view.*array.values = std::move(values);
  }
}

}  // namespace pleat::results
