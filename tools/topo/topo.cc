#include <sys/stat.h>

#include <memory>

#include "failure.h"
#include "report/report.h"
#include "subcommand.h"
#include "topo/gpu_list.h"
#include "topo/input.h"
#include "topo/survey.h"

namespace sennit::command {
namespace view {
namespace {

constexpr size_t kMostMachines = 1 << 20;

struct TopoOptions {
  std::optional<std::string> file;
  std::optional<std::string> gpus;
  std::optional<std::string> svg_path;
  int machines = 1;
  bool json = false;
};

// `sennit topo --svg machine.xml` must not draw this machine over that file.
std::string parse_svg_path(Flag flag) {
  if (flag.text.ends_with(".svg")) return std::string(flag.text);
  struct stat existing {};
  if (flag.text.starts_with('-') ||
      (stat(std::string(flag.text).c_str(), &existing) == 0 && S_ISREG(existing.st_mode) && existing.st_size > 0)) {
    throw usage_error("--svg cannot be '{}'. Give a new file, or a name that ends in .svg.", flag.text);
  }
  return std::string(flag.text);
}

int show_topology(const TopoOptions& options) {
  if (options.svg_path) require_writable(*options.svg_path);
  const topo::Machine machine = load_machine(options.file);
  const Survey survey(
      machine, options.gpus ? parse_gpu_list({"--gpus", *options.gpus}, machine) : machine.all_of(topo::NodeKind::kGpu),
      options.machines);
  if (options.svg_path) write_file(*options.svg_path, svg_picture(survey));
  print_output(options.json ? json_text(survey) : terminal_text(survey));
  return 0;
}

}  // namespace
}  // namespace view

Subcommand topo_command() {
  const auto o = std::make_shared<view::TopoOptions>();
  return {"topo",
          "Show a machine's GPUs, NICs and links, the rings through them, and what is wrong",
          "nvidia-smi topo -m | sennit topo - --svg machine.svg",
          {{"FILE", "",
            "NCCL or hwloc XML, `nvidia-smi topo -m` output or Sennit's JSON; - is the standard input (default: this "
            "machine)",
            [o](Flag f) { o->file = f.text; }},
           {"--gpus", "LIST", "Use only these GPUs, as in 0,2-5 (default: all)", [o](Flag f) { o->gpus = f.text; }},
           {"--nodes", "N", "Lay the rings through N such machines, and show the rails (default: 1)",
            [o](Flag f) { o->machines = static_cast<int>(parse_whole_number(f, 1, view::kMostMachines)); }},
           {"--json", nullptr, "Print one JSON object, which also reads back as a topology file",
            [o](Flag) { o->json = true; }},
           {"--svg", "FILE", "Also draw the machine with its rings",
            [o](Flag f) { o->svg_path = view::parse_svg_path(f); }}},
          [o](const std::vector<std::string>&) { return view::show_topology(*o); }};
}

}  // namespace sennit::command
