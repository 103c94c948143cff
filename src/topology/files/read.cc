// Tells the formats apart.
#include <algorithm>

#include "base/text.h"
#include "topology/files/fields.h"
#include "topology/files/files.h"
#include "topology/files/json_fields.h"
#include "topology/files/smi.h"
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

Machine read_smi(const Source& source, size_t start) {
  Machine machine;
  const SmiMatrix matrix = parse_smi_matrix(source, start, machine.remarks);
  add_smi_nvlinks(matrix, add_smi_tree(matrix, machine), machine);
  return machine;
}

// A prompt may begin with a brace too.
bool begins_json(std::string_view text) {
  if (!text.starts_with('{')) return false;
  const size_t next = text.find_first_not_of(" \t\n", 1);
  return next == std::string_view::npos || text[next] == '"' || text[next] == '}';
}

// Whatever stands above the first line that begins a known format is skipped: prompts, commands and logs.
Machine read_any(const Source& source) {
  const std::string_view text = source.text;
  for (std::string_view rest = text; !rest.empty();) {
    std::string_view line = take_word(rest, "\n");
    line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
    const size_t start = line.data() - text.data();
    if (starts_with_any(line, {"<?xml", "<!", "<system", "<topology", "<graphs"})) return read_xml(source, start);
    if (begins_json(text.substr(start))) return read_json(source, start);
    if (begins_smi_matrix(line)) return read_smi(source, start);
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
