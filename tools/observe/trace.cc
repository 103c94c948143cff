// `sennit trace`: joins the processes' traces into the one file that a viewer opens.
#include <memory>

#include "failure.h"
#include "observe/reading.h"
#include "subcommand.h"

namespace sennit::command {
namespace observe {
namespace {

int join_traces(const std::string& folder) {
  constexpr size_t kLongestTrace = size_t{4} << 30;
  if (folder.empty()) throw usage_error("give the folder that SENNIT_TRACE_DIR named.");
  bool has_begun = false;
  for (const std::string& path : files_in(folder, ".json")) {
    // The output itself may be going to this folder.
    if (path != folder && !path.substr(path.rfind('/') + 1).starts_with("trace-")) continue;
    bool is_whole = false;
    std::string text;
    try {
      for (const std::string& event : read_events(contents_of(path, kLongestTrace), is_whole)) {
        text += (std::exchange(has_begun, true) ? ",\n" : "[\n") + event;
      }
      if (!is_whole) print_error(fmt::format("{} is cut short or damaged, and counts up to there.", path));
    } catch (const Failure& failure) {
      print_error(fmt::format("{} is left out: {}.", path, failure.what()));
    }
    print_output(text);
  }
  if (!has_begun) throw usage_error("'{}' holds no trace. Run the job with SENNIT_TRACE_DIR set to it.", folder);
  print_output("\n]\n");
  return 0;
}

}  // namespace
}  // namespace observe

Subcommand trace_command() {
  const auto folder = std::make_shared<std::string>();
  return {"trace",
          "Join the traces of a job's processes into one, for Perfetto",
          "sennit trace traces > job.json",
          {{"DIR", "", "The folder that SENNIT_TRACE_DIR named", [folder](Flag f) { *folder = f.text; }}},
          [folder](const std::vector<std::string>&) { return observe::join_traces(*folder); }};
}

}  // namespace sennit::command
