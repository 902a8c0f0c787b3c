#include "survey/stack/epoch.hpp"

#include "base/log.hpp"
#include "run/file_marks.hpp"
#include "survey/beams.hpp"
#include "timing/barycentre.hpp"

namespace pleat::stack {
namespace {

void require_frame(const SeriesHeader& header, bool needs_date) {
  const bool is_on_clock = header.dating && !header.dating->lacks_site;
  if (is_on_clock || (header.barycentric == true && !needs_date)) return;
  if (header.barycentric == false || header.dating || needs_date) {
    throw InputError(
        "{}: cannot be put on the barycentre's clock, which takes its date, its position or "
        "--position, and a known telescope or --site",
        header.path);
  }
  log::warning("{}: does not say whether it is barycentric, and is taken to be", header.path);
}

void require_one_place(const SeriesHeader& a, const SeriesHeader& b) {
  if (!a.position || !b.position) return;
  const auto radius = [](const SeriesHeader& own) {
    const double width = beam_width_of(own);
    return (width > 0 ? width : kUsualBeamWidth) / 2;
  };
  const double apart = degrees_apart(*a.position, *b.position);
  if (apart <= radius(a) + radius(b)) return;
  throw InputError(
      "{} and {} are of different places in the sky, {:.3g} degrees apart. If both saw the source, "
      "give its --position",
      a.path, b.path, apart);
}

}  // namespace

std::vector<Epoch> open_epochs(const std::vector<InputFiles>& inputs, const Settings& settings,
                               Timeline* timeline) {
  if (inputs.size() < 2) throw InputError("a stack takes at least two observations");
  Settings stacked = settings;
  stacked.stack.is_stack = true;
  std::vector<Epoch> epochs;
  std::vector<FileMark> marks;  // of their samples
  for (const InputFiles& files : inputs) {
    const Epoch& epoch = epochs.emplace_back(Epoch{observe(files, {stacked}, timeline)});
    if (!epoch.observation.failures.empty())
      throw InputError("{}", epoch.observation.failures.begin()->second);
    const SeriesHeader& header = epoch.header();
    const auto& groups = epoch.observation.groups;
    if (groups.size() > 1 && std::ranges::any_of(groups, &RangeGroup::is_points))
      throw InputError("{}: an epoch of points is one list or one light curve", header.path);
    require_frame(header, settings.stack.pdot.has_value());
    marks.push_back(mark_file(files_of(header).back(), header.data_offset));
    for (std::size_t i = 0; i + 1 < epochs.size(); ++i) {
      const SeriesHeader& other = epochs[i].header();
      // Their noise would count twice, and so pass for a source.
      if (marks[i] == marks.back())
        throw InputError("{} and {} hold the same data, which would count twice", other.path,
                         header.path);
      if (are_one_exposure(other, header)) {
        throw InputError(
            "{} and {} overlap in time, so the same noise would count twice. Put the files of one "
            "observation on one line of --observations LIST",
            other.path, header.path);
      }
      require_one_place(other, header);
    }
  }
  std::ranges::stable_sort(epochs, {}, [](const Epoch& own) { return own.header().mjd; });
  return epochs;
}

}  // namespace pleat::stack
