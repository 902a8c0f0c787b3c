#include "run/journal.hpp"
#include "../harness.hpp"

namespace {

void read_all(const std::string& folder) {
  const pleat::SavedWork saved = pleat::read_journal(folder);
  saved.replay([](const pleat::TrialResult& /*result*/) {});
  if (!saved.identity) return;
  if (!saved.identity->spectra.empty())
    pleat::decode_header<pleat::SpectraHeader>(saved.identity->spectra);
  for (const pleat::InputMark& input : saved.identity->inputs) {
    if (!input.header.empty()) pleat::decode_header<pleat::SeriesHeader>(input.header);
  }
}

}  // namespace

// No mutation gets past a checksum. So what is not a journal is taken for a record, and is framed
// twice, as a resumed run has two identities.
void pleat::fuzz::parse(const std::string& path) {
  const std::string bytes = InputFile(path).head(kMebibyte);
  std::remove("search.journal");
  if (bytes.starts_with("pleat")) {
    std::rename(path.c_str(), "search.journal");
  } else {
    RecordWriter writer("search.journal", 0);
    writer.append(bytes);
    writer.append(bytes);
  }
  read_all(".");
}
