// Readers' remarks that overlay() acts on.
#pragma once

namespace sennit::topo {

inline constexpr const char* kPlacesOnlyRemark =
    "The file gives only the places of some devices. Detection on the machine itself tells what they are.";
inline constexpr const char* kNoLinksRemark =
    "The file leaves the GPUs' NVLinks to detection on the machine itself, so none are shown.";
inline constexpr const char* kGraphRemark =
    "The file is a graph that NCCL searched, not a topology: it names devices but says nothing of their links. Pass "
    "the file that NCCL_TOPO_DUMP_FILE writes instead, which is often NAME.xml beside NAME.graph.xml.";

}  // namespace sennit::topo
