// All that `sennit topo` finds out about a machine, and the forms in which it shows that. docs/topo.md is the manual.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "topo/warnings.h"
#include "topology/rings.h"

namespace sennit::command::view {

// A usable port of each machine, and the GPUs that have none nearer.
struct Rail {
  topo::PortId port;
  std::vector<int> gpus;
};

// GPUs and NICs are nodes. The machine must outlive it.
struct Survey {
  Survey(const topo::Machine& surveyed, std::vector<int> chosen_gpus, int machine_count);

  const topo::Machine& machine;
  topo::Routes routes;
  std::vector<int> gpus;  // those that were asked for
  int machines;           // like this one, which the rings pass through
  topo::Rings rings;      // none without a GPU
  std::vector<Rail> rails;
  std::vector<Warning> warnings;

  bool is_chosen(int gpu) const;
  bool has_nvswitch() const;
  // Whether the source is silent on links between GPUs, so that there may be some.
  bool lacks_gpu_links() const;
  // Whether the rings cross any link.
  bool has_traffic() const { return rings.total.gbps > 0; }
  // GPUs' numbers, from the first to the last.
  std::vector<int> order_of(const topo::Ring& ring) const;

  // "0 2 1 3".
  std::string order_phrase(const topo::Ring& ring) const;
  // The number of the GPU through whose memory the ring leaves the machine, if that is not its last.
  std::optional<int> relay_of(const topo::Ring& ring) const;

  // "8 GPUs (V100) with NVLink, 4 NICs, 2 NUMA nodes".
  std::string contents() const;
  // "132 GB/s in all, 100% of the cut bound of 132 GB/s".
  std::string ring_total() const;
  // The machine's, and then the rates that were assumed.
  std::vector<std::string> remarks() const;
};

std::string terminal_text(const Survey& survey);
std::string matrix_text(const Survey& survey);
std::string json_text(const Survey& survey);
std::string svg_picture(const Survey& survey);

inline constexpr size_t kColumns = 100;
inline constexpr const char* kLacksGpuLinks =
    "The file leaves out the GPUs' links, so these figures are for PCIe alone. For the real ones, run `sennit topo "
    "--json` on the machine.";

}  // namespace sennit::command::view
