// The text of a topology file, and errors that point into it.
#pragma once

#include <string>
#include <string_view>

namespace sennit::topo {

// Throws "WHERE: CAUSE. REMEDY."
[[noreturn]] void refuse(const std::string& where, const std::string& cause, std::string_view remedy);
// For "more than MOST THINGS".
[[noreturn]] void refuse_excess(const std::string& where, size_t most, std::string_view things);

// The bytes of a file or a pipe, up to just past the limit on size.
std::string load_file(const std::string& path);

struct Source {
  // Undoes what editors, terminals and web pages do to text: UTF-16, byte order marks, CR and unusual spaces.
  Source(std::string_view bytes, std::string source_name);

  // "NAME, line N".
  std::string place(size_t offset) const;

  std::string name;
  std::string text;
};

}  // namespace sennit::topo
