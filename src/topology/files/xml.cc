#include "topology/files/xml.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"

namespace sennit::topo {
namespace {

// A look-up searches all of an element's attributes, so readers take linear time only if those are bounded.
struct LimitChecker : pugi::xml_tree_walker {
  explicit LimitChecker(const Xml& checked) : xml(checked) {}

  bool for_each(Element& element) override {
    if (depth() >= kMostNesting) refuse_excess(xml.place(element), kMostNesting, "levels of nesting");
    size_t count = 0;
    for (const pugi::xml_attribute attribute : element.attributes()) {
      if (++count > kMostAttributes) refuse_excess(xml.place(element), kMostAttributes, "attributes in a tag");
      if (std::strlen(attribute.value()) > kMostAttributeBytes) {
        refuse_excess(xml.place(element), kMostAttributeBytes, "bytes in an attribute");
      }
    }
    return true;
  }

  const Xml& xml;
};

// Just past the last closing tag of a root that we know, so that a shell's prompt after it does no harm.
size_t end_of_document(std::string_view text) {
  size_t end = 0;
  for (const std::string_view tag : {"</system>", "</topology>", "</graphs>"}) {
    const size_t at = text.rfind(tag);
    if (at != std::string_view::npos) end = std::max(end, at + tag.size());
  }
  return end;
}

}  // namespace

Xml::Xml(const Source& source, size_t start) : source_(source), start_(start) {
  const std::string_view text = std::string_view(source.text).substr(start);
  if (static_cast<size_t>(std::count(text.begin(), text.end(), '<')) > kMostFileItems) {
    refuse_excess(source.name, kMostFileItems, "XML tags");
  }
  const auto parse = [&](size_t bytes) {
    return document_.load_buffer(text.data(), bytes, pugi::parse_default, pugi::encoding_utf8);
  };
  const size_t end = end_of_document(text);
  const pugi::xml_parse_result result = parse(text.size());
  if (!result && (end == 0 || !parse(end))) {
    if (text.find('>', result.offset + 1) == std::string_view::npos && end == 0) {
      refuse(source.place(source.text.size()), "the XML is cut short", "Copy or export the whole file again");
    }
    refuse(source.place(start + result.offset), fmt::format("the XML is damaged ({})", result.description()),
           "Mend the tags there, or export the file again");
  }
  LimitChecker checker(*this);
  document_.traverse(checker);
}

std::string Xml::place(Element element) const {
  return source_.place(start_ + std::max<ptrdiff_t>(element.offset_debug(), 0));
}

void Xml::refuse_attribute(Element element, const char* attribute, std::string_view expected) const {
  refuse(place(element),
         fmt::format("{}=\"{}\" of <{}> is not {}", attribute, printable(text_of(element, attribute)),
                     printable(element.name()), expected),
         "Correct it, or export the file again");
}

int Xml::integer(Element element, const char* attribute, int least, int most, int fallback) const {
  std::string_view text = text_of(element, attribute);
  const std::string_view word = take_word(text);
  if (word.empty()) return fallback;
  const auto value = parse_integer(word);
  if (!value || *value < least || *value > most || !take_word(text).empty()) {
    refuse_attribute(element, attribute, fmt::format("a whole number from {} to {}", least, most));
  }
  return static_cast<int>(*value);
}

Answer Xml::answer(Element element, const char* attribute) const {
  const int value = integer(element, attribute, -1, 0xffff, -1);
  return value < 0 ? Answer::kUnknown : value == 0 ? Answer::kNo : Answer::kYes;
}

std::vector<int> Xml::mask(Element element, const char* attribute) const {
  auto bits = parse_mask(text_of(element, attribute));
  if (!bits) refuse_attribute(element, attribute, fmt::format("a hexadecimal mask of at most {} bits", kMostCpus));
  return std::move(*bits);
}

std::string Xml::bus_id(Element element, const char* attribute) const {
  const std::string_view text = text_of(element, attribute);
  std::string id = canonical_bus_id(text);
  if (id.empty() && !text.empty()) refuse_attribute(element, attribute, "a bus id such as 0000:3b:00.0");
  return id;
}

int Xml::add(Machine& machine, Node node) const {
  if (machine.nodes.size() >= kMostNodes) refuse_excess(source_.name, kMostNodes, "devices");
  return machine.add(std::move(node));
}

}  // namespace sennit::topo
