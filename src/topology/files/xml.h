// A parsed XML file, whose attributes are checked as they are read.
#pragma once

#include <pugixml.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "topology/files/source.h"
#include "topology/machine.h"

namespace sennit::topo {

using Element = pugi::xml_node;

inline std::string_view text_of(Element element, const char* attribute) { return element.attribute(attribute).value(); }
inline bool is_named(Element element, std::string_view name) { return element.name() == name; }

class Xml {
 public:
  // The document begins at `start`. Text after its end is ignored. Nesting is within the limit, so readers may recurse.
  Xml(const Source& source, size_t start);

  const Source& source() const { return source_; }
  Element root() const { return document_.document_element(); }
  // "NAME, line N".
  std::string place(Element element) const;
  [[noreturn]] void refuse_attribute(Element element, const char* attribute, std::string_view expected) const;

  // `fallback` if the attribute is missing or empty.
  int integer(Element element, const char* attribute, int least, int most, int fallback) const;
  // A GPU's or a NIC's "gdr", for one.
  Answer answer(Element element, const char* attribute) const;
  std::vector<int> mask(Element element, const char* attribute) const;
  std::string bus_id(Element element, const char* attribute) const;
  // Machine::add, within the limit on devices.
  int add(Machine& machine, Node node) const;

 private:
  const Source& source_;
  size_t start_;
  pugi::xml_document document_;
};

// The readers, by the root's name. What they return is not yet finished.
Machine read_nccl_system(const Xml& xml);
Machine read_nccl_graphs(const Xml& xml);
Machine read_hwloc_topology(const Xml& xml);

}  // namespace sennit::topo
