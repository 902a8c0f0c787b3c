#include "commands.hpp"
#include "model/log.hpp"
#include "printing.hpp"

namespace pleat::app {

int info(const Options& options) {
  const OpenedSeries opened = open_series(options.files.front(), options.input);
  for (const std::string& warning : opened.warnings) log::warning("{}", warning);
  if (opened.data_problem) log::warning("{}", *opened.data_problem);

  const SeriesHeader& header = opened.header;
  const Json json{{"file", header.path},
                  {"format", header.format},
                  {"source", header.source},
                  {"telescope", header.telescope},
                  {"samples", header.shape.samples},
                  {"tsamp", header.shape.tsamp},
                  {"duration", header.shape.duration()},
                  {"dtype", sample_type_name(header.type)},
                  {"mjd", or_null(header.mjd)},
                  {"dm", or_null(header.dm)},
                  {"barycentric", or_null(header.barycentric)}};
  if (options.json) {
    print_json(json);
    return kSuccess;
  }
  for (const auto& item : json.items()) {
    const Json& value = item.value();
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    const bool in_seconds = item.key() == "tsamp" || item.key() == "duration";
    fmt::print("{:<12} {}{}\n", item.key(),
               value.is_null() || text.empty() ? "unknown" : printable(text),
               in_seconds ? " s" : "");
  }
  return kSuccess;
}

}  // namespace pleat::app
