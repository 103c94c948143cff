// The text of `nvidia-smi topo -m`, as people paste it. The rows carry the meaning, since the heading's columns may
// have run together; the heading only shows whether rows are missing.
#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "base/text.h"
#include "topology/files/bounds.h"
#include "topology/files/fields.h"
#include "topology/files/smi.h"

namespace sennit::topo {
namespace {

constexpr const char* kPasteAgain = "Save the whole output with `nvidia-smi topo -m > FILE`";
constexpr std::string_view kGaps = " \t|";  // a bar, from a table in Markdown
constexpr std::pair<std::string_view, Meeting> kCellNames[] = {
    {"X", Meeting::kSelf},    {"PIX", Meeting::kPix}, {"PXB", Meeting::kPxb}, {"PHB", Meeting::kPhb},
    {"NODE", Meeting::kNode}, {"SYS", Meeting::kSys}, {"SOC", Meeting::kSys},
};

std::optional<SmiCell> parse_cell(std::string_view word) {
  for (const auto& [name, meeting] : kCellNames) {
    if (word == name) return SmiCell{meeting};
  }
  const int nvlinks = number_after("NV", word);
  if (nvlinks < 1 || nvlinks > kMostLanes) return std::nullopt;
  return SmiCell{Meeting::kHidden, nvlinks};
}

// Without the codes that underline the heading, whether whole, spelt "^[[4m", or with the escape lost.
std::string without_escapes(std::string_view line) {
  std::string text;
  for (size_t at = 0; at < line.size(); ++at) {
    const size_t end = line[at] == '[' ? line.find_first_not_of("0123456789;", at + 1) : std::string_view::npos;
    if (end == std::string_view::npos || line[end] != 'm' || end == at + 1) {
      text += line[at];
      continue;
    }
    for (const std::string_view escape :
         {"\x1b", "^[", "\\033", "\\x1b", "\\e", "ESC", "\xef\xbf\xbd", "\xe2\x90\x9b"}) {
      if (text.ends_with(escape)) text.resize(text.size() - escape.size());
    }
    at = end;
  }
  return text;
}

// A row is a name and cells, after anything: a quotation's mark, or a log's time stamp. `stray` is the word after them.
std::optional<SmiRow> parse_row(std::string_view line, std::string& stray) {
  SmiRow row;
  std::string_view name, word = take_word(line, kGaps);
  for (; !word.empty() && !parse_cell(word); word = take_word(line, kGaps)) name = word;
  for (; parse_cell(word) && row.cells.size() <= kMostMatrixRows; word = take_word(line, kGaps)) {
    row.cells.push_back(*parse_cell(word));
  }
  if (name.empty() || row.cells.empty() || word == "=") return std::nullopt;
  stray = printable(word);
  row.name = printable(name, 128);
  row.gpu = number_after("GPU", name);
  if (is_cpu_list(word)) row.cpus = word;
  const std::string_view numa = take_word(line, kGaps);
  row.numa = number_after("", numa.substr(0, numa.find(',')));  // "0,2-17" on Grace, whose GPUs have nodes too
  return row;
}

// The heading's names, without gaps, from the first GPU up to the columns that are not devices.
std::string names_in_heading(std::string_view line) {
  line.remove_prefix(std::min(line.find("GPU"), line.size()));
  std::string names;
  while (!line.empty()) names += take_word(line, kGaps);
  return names.substr(0, std::min({names.find("CPU"), names.find("NUMA"), names.find("GPUNUMA")}));
}

void check_cells(const SmiMatrix& matrix, size_t row, const std::string& stray, const Source& source, size_t offset) {
  const SmiRow& self = matrix[row];
  const auto require = [&](bool holds, const auto& describe) {
    if (!holds) refuse(source.place(offset), describe(), kPasteAgain);
  };
  require(self.cells.size() == matrix[0].cells.size(), [&] {
    const bool is_stray = self.cells.size() < matrix[0].cells.size() && !stray.empty();
    return fmt::format("{} has {} cells{} where {} has {}", self.name, self.cells.size(),
                       is_stray ? " before \"" + stray + "\"," : "", matrix[0].name, matrix[0].cells.size());
  });
  for (size_t column = 0; column < self.cells.size(); ++column) {
    require((self.cells[column].meeting == Meeting::kSelf) == (column == row), [&] {
      return fmt::format("the X of {} is not in column {} alone, so a row is missing or out of place", self.name,
                         row + 1);
    });
    if (column >= row) continue;
    const SmiRow& other = matrix[column];
    require(self.cells[column] == other.cells[row], [&] {
      return fmt::format("the matrix is not symmetric: {} and {} disagree on their connection", other.name, self.name);
    });
    require(self.cells[column].nvlinks == 0 || (self.gpu >= 0 && other.gpu >= 0),
            [&] { return fmt::format("{} and {} have an NVLink, but are not both GPUs", other.name, self.name); });
    require(self.name != other.name, [&] { return fmt::format("{} has two rows", self.name); });
  }
}

// The legend has lines as "NIC0: mlx5_0".
void read_legend(std::string_view rest, SmiMatrix& matrix, std::vector<std::string>& remarks) {
  std::map<std::string, SmiRow*, std::less<>> unnamed;
  for (SmiRow& row : matrix) {
    if (row.name.starts_with("NIC")) unnamed[row.name + ':'] = &row;
  }
  while (!rest.empty()) {
    std::string_view line = take_word(rest, "\n");
    if (begins_smi_matrix(line)) {
      remarks.emplace_back("The text has several matrices. Only the first is read.");
      return;
    }
    while (!line.empty()) {
      const auto row = unnamed.find(take_word(line));
      const std::string_view name = row == unnamed.end() ? "" : take_word(line);
      if (!name.empty()) row->second->name = printable(name, 128);
    }
  }
}

}  // namespace

bool begins_smi_matrix(std::string_view line) {
  if (line.find("GPU") == std::string_view::npos) return false;
  const std::string text = without_escapes(line);
  std::string_view rest = std::string_view(text).substr(std::min(text.find("GPU0"), text.size()));
  const std::string_view first = take_word(rest, kGaps), second = take_word(rest, kGaps);
  if (first != "GPU0") return first.starts_with("GPU0GPU1");
  return second == "X" || second == "GPU1" || second == "NIC0" || second.starts_with("mlx") ||
         (second == "CPU" && take_word(rest, kGaps) == "Affinity");
}

SmiMatrix parse_smi_matrix(const Source& source, size_t start, std::vector<std::string>& remarks) {
  SmiMatrix matrix;
  std::string heading, names, stray;
  std::string_view rest = std::string_view(source.text).substr(start);
  size_t offset = start;
  while (!rest.empty() && (matrix.empty() || matrix.size() < matrix[0].cells.size())) {
    const std::string_view line = take_word(rest, "\n");
    if (line.find_first_not_of(" \t|-:>") == std::string_view::npos) continue;
    offset = line.data() - source.text.data();
    const std::string text = without_escapes(line);
    std::optional<SmiRow> row = parse_row(text, stray);
    if (!row && offset == start) heading = names_in_heading(text);
    // What else stands above the first row is the rest of a heading that was wrapped.
    if (!row && matrix.empty()) continue;
    if (!row) break;
    if (row->cells.size() > kMostMatrixRows) refuse_excess(source.place(offset), kMostMatrixRows, "columns");
    if (matrix.empty() && row->cells.size() == 1 && starts_with_any(stray, {"OK", "NS", "CNS", "GNS", "TNS"})) {
      refuse(source.place(offset), "this is the output of `nvidia-smi topo -p2p`", kPasteAgain);
    }
    names += row->name;
    matrix.push_back(std::move(*row));
    check_cells(matrix, matrix.size() - 1, stray, source, offset);
  }
  if (matrix.empty()) refuse(source.place(start), "the matrix has a heading but no rows", kPasteAgain);
  if (matrix.size() < matrix[0].cells.size()) {
    refuse(source.place(offset),
           fmt::format("the matrix ends after {} of its {} rows", matrix.size(), matrix[0].cells.size()), kPasteAgain);
  }
  if (heading.size() > names.size() && heading.starts_with(names)) {
    refuse(source.place(offset),
           fmt::format("the matrix ends after {} row(s), but its heading has more", matrix.size()), kPasteAgain);
  }
  read_legend(rest, matrix, remarks);
  return matrix;
}

}  // namespace sennit::topo
