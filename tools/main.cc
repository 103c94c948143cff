// The `sennit` command. docs/command.md is its manual.
#include <unistd.h>

#include "bench/bench.h"
#include "command_line.h"
#include "failure.h"
#include "launch/environment.h"
#include "settings_text.h"

namespace sennit::command {
namespace {

constexpr unsigned kSecondsForRankZero = 3;

int show_settings(const SettingsOptions& options) {
  const SettingsListing listing = options.markdown ? SettingsListing{settings_markdown(), ""} : list_settings();
  print_output(listing.text);
  print_error(listing.first_error);
  return listing.first_error.empty() ? 0 : kExitUsage;
}

int serve(const std::vector<std::string>& arguments) {
  const Request request = parse_command_line(arguments);
  if (const auto* options = std::get_if<LaunchOptions>(&request)) return launch(*options);
  if (const auto* options = std::get_if<BenchOptions>(&request)) return bench(*options, arguments);
  if (const auto* options = std::get_if<SettingsOptions>(&request)) return show_settings(*options);
  if (const auto* subcommand = std::get_if<Subcommand>(&request)) return subcommand->run(arguments);
  print_output(std::get<Text>(request).text);
  return 0;
}

// Ranks that fail before they meet nearly always fail alike, so rank 0 speaks for all. The others wait to be ended by
// the launcher: exiting could get rank 0 killed before it has spoken. One that is still here has failed alone.
void report_once_for_all_ranks(const Failure& failure) {
  const std::optional<Placement> placement = placement_from_environment();
  if (placement && placement->rank > 0 && placement->rank < placement->size) {
    if (placement->failure_ends_job) {
      sleep(kSecondsForRankZero);
    } else if (failure.exit_status() == kExitUsage) {
      return;
    }
  }
  print_error(failure.what());
}

}  // namespace
}  // namespace sennit::command

int main(int argc, char** argv) {
  using namespace sennit::command;
  try {
    return serve({argv + 1, argv + argc});
  } catch (const Failure& failure) {
    report_once_for_all_ranks(failure);
    return failure.exit_status();
  } catch (const sennit::Error& error) {
    print_error(error.what());
    return error.status() == SENNIT_ERROR_INVALID_ARGUMENT ? kExitUsage : kExitFailure;
  } catch (const std::exception& error) {
    print_error(error.what());
    return kExitFailure;
  }
}
