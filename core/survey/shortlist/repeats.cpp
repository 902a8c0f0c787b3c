#include "survey/shortlist/repeats.hpp"

#include <filesystem>
#include <map>

#include "results/results_h5.hpp"
#include "run/records/records.hpp"
#include "survey/beams.hpp"

namespace pleat::shortlist {
namespace {

/// Between the dates of one recording before and after it is barycentred, at most.
constexpr double kLightTravelDays = 600 / kSecondsInDay;

/// Tells searches' files apart. Their marks are read only when needed, as few headers are alike.
class Contents {
 public:
  Contents(std::span<const ResultsFile> searches, std::span<const SeriesHeader> headers)
      : searches_(searches), headers_(headers), marks_(searches.size()), names_(searches.size()) {
    std::map<std::string, Count> numbers;
    for (std::size_t i = 0; i < headers.size(); ++i)
      names_[i] =
          numbers.emplace(std::filesystem::path(headers[i].path).filename(), i).first->second;
  }

  [[nodiscard]] bool share_name(Count one, Count other) const {
    return names_[one] == names_[other];
  }

  /// Results that do not say what they were made from go by their file's path and length.
  bool are_same(Count one, Count other) {
    const FileMark& a = mark_of(one);
    const FileMark& b = mark_of(other);
    if (a.bytes > 0 && b.bytes > 0) return a == b;
    return headers_[one].path == headers_[other].path &&
           headers_[one].shape == headers_[other].shape;
  }

 private:
  const FileMark& mark_of(Count search) {
    std::optional<FileMark>& mark = marks_[search];
    if (mark) return *mark;
    mark.emplace();
    const std::string& path = searches_[search].path;
    if (const std::string bytes = read_identity(path); !bytes.empty()) {
      const RunIdentity identity = naming_file(path, [&] { return decode_identity(bytes); });
      const auto own = std::ranges::find(identity.inputs, headers_[search].path, &InputMark::name);
      if (own != identity.inputs.end() && !own->files.empty()) mark = own->files.back();
    }
    return mark.value();
  }

  std::span<const ResultsFile> searches_;
  std::span<const SeriesHeader> headers_;
  std::vector<std::optional<FileMark>> marks_;
  std::vector<Count> names_;  // of their files, numbered
};

/// As the beams of one receiver are.
bool are_recorded_alike(const SeriesHeader& a, const SeriesHeader& b) {
  return a.format == b.format && a.dm == b.dm && a.shape == b.shape && a.mjd == b.mjd;
}

}  // namespace

Repeats find_repeats(std::span<const ResultsFile> searches, std::span<const SeriesHeader> headers) {
  Repeats repeats{Groups(std::ssize(headers)), Groups(std::ssize(headers))};
  Contents contents(searches, headers);
  const auto date = [&](Count i) { return is_dated(headers[i]) ? headers[i].mjd.value() : 0; };
  std::vector<Count> order(headers.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, date);
  for (auto one = order.begin(); one != order.end(); ++one) {
    const SeriesHeader& a = headers[*one];
    const double last = date(*one) + a.shape.duration() / kSecondsInDay + kLightTravelDays;
    for (auto other = one + 1; other != order.end() && date(*other) <= last; ++other) {
      const SeriesHeader& b = headers[*other];
      const bool is_one_exposure = are_one_exposure(a, b);
      const bool may_be_copy = is_one_exposure || !is_dated(a) || contents.share_name(*one, *other);
      const bool is_repeat =
          (is_one_exposure && !are_recorded_alike(a, b)) ||
          (may_be_copy && overlap_in_time(a, b) && contents.are_same(*one, *other));
      if (is_repeat) repeats.samples.join(*one, *other);
      if (is_repeat || is_one_exposure) repeats.exposures.join(*one, *other);
    }
  }
  return repeats;
}

}  // namespace pleat::shortlist
