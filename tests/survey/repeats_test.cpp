#include "survey/shortlist/repeats.hpp"

#include <gtest/gtest.h>

#include "results/results_h5.hpp"
#include "run/records/records.hpp"
#include "support/scratch_folder.hpp"

namespace pleat::test {
namespace {

class RepeatedSearches : public testing::Test {
 protected:
  using Firsts = std::vector<Count>;

  /// Of 1000 s. A checksum of 0 stands for results that do not say what they were made from.
  SeriesHeader& add(const std::string& path, Count checksum, double later = 0) {
    const std::string name = std::to_string(searches_.size());
    OutputFile file(folder_.path() / name, false);
    const RunIdentity identity{.inputs = {{path, {{.bytes = 40000, .checksum = checksum}}}}};
    ResultsWriter(file).finish({}, {}, checksum == 0 ? "" : encode(identity));
    file.publish();
    searches_.push_back({name, file.path()});
    return headers_.emplace_back(
        SeriesHeader{.path = path, .mjd = 55000 + later / kSecondsInDay, .shape = {10000, 0.1}});
  }

  /// For each search, the first that has its samples, and the first that has its exposure.
  void expect_groups(const Firsts& samples, const Firsts& exposures) {
    shortlist::Repeats repeats = shortlist::find_repeats(searches_, headers_);
    for (Count i = 0; i < std::ssize(headers_); ++i) {
      EXPECT_EQ(repeats.samples.first_of(i), samples.at(i)) << i;
      EXPECT_EQ(repeats.exposures.first_of(i), exposures.at(i)) << i;
    }
  }

 private:
  ScratchFolder folder_;
  std::vector<shortlist::ResultsFile> searches_;
  std::vector<SeriesHeader> headers_;
};

TEST_F(RepeatedSearches, LikeHeadersShareSamplesOnlyIfTheFilesAreCopies) {
  add("a.tim", 1);
  add("next.tim", 2, 1000);
  add("b.tim", 3);
  add("copy.tim", 1);
  expect_groups({0, 1, 2, 0}, {0, 1, 0, 0});
}

TEST_F(RepeatedSearches, OtherDmsAndPartsAreOfOneRecording) {
  add("a.tim", 1);
  add("dm50.tim", 2).dm = 50;
  add("end.tim", 3, 600).shape.samples = 4000;
  add("elsewhere.tim", 4).position = Position{10, 10};
  expect_groups({0, 0, 0, 3}, {0, 0, 0, 3});
}

TEST_F(RepeatedSearches, UndatedFilesGoByTheirContentsOrElseTheirPaths) {
  add("a.dat", 1).mjd.reset();
  add("a.dat", 2).mjd.reset();
  add("b.dat", 1).mjd.reset();
  add("old.dat", 0).mjd.reset();
  add("old.dat", 0).mjd.reset();
  expect_groups({0, 1, 0, 3, 3}, {0, 1, 0, 3, 3});
}

}  // namespace
}  // namespace pleat::test
