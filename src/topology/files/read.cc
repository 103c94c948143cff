// Tells the formats apart.
#include "base/text.h"
#include "topology/files/fields.h"
#include "topology/files/files.h"
#include "topology/files/source.h"
#include "topology/files/xml.h"

namespace sennit::topo {
namespace {

constexpr const char* kFormats =
    "Pass the XML that NCCL_TOPO_DUMP_FILE or `lstopo FILE.xml` writes, or the output of `nvidia-smi topo -m` or "
    "`sennit topo --json`";

Machine read_xml(const Source& source, size_t start) {
  const Xml xml(source, start);
  if (is_named(xml.root(), "system")) return read_nccl_system(xml);
  if (is_named(xml.root(), "graphs")) return read_nccl_graphs(xml);
  if (is_named(xml.root(), "topology")) return read_hwloc_topology(xml);
  refuse(xml.place(xml.root()),
         fmt::format("XML that begins with <{}> is not a topology", printable(xml.root().name())), kFormats);
}

// Whatever stands above the first line that begins a known format is skipped: prompts, commands and logs.
Machine read_any(const Source& source) {
  for (std::string_view rest = source.text; !rest.empty();) {
    std::string_view line = take_word(rest, "\n");
    const std::string_view word = take_word(line);
    const size_t start = word.data() - source.text.data();
    if (starts_with_any(word, {"<?xml", "<!", "<system", "<topology", "<graphs"})) return read_xml(source, start);
  }
  refuse(source.name, "this is not a topology in a format that Sennit reads", kFormats);
}

}  // namespace

Machine read_machine(std::string_view text, const std::string& source) {
  Machine machine = read_any(Source(text, source));
  finish(machine, source);
  return machine;
}

Machine read_machine_file(const std::string& path) { return read_machine(load_file(path), path); }

}  // namespace sennit::topo
