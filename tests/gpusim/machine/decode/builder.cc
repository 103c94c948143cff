// Reads a function's body: declarations, labels and statements.
#include "gpusim/machine/decode/builder.h"

#include <algorithm>

namespace gpusim {
namespace {

constexpr size_t kMostRegisters = 1 << 22;
constexpr size_t kMostLocalBytes = 512 << 10;
constexpr size_t kMostSharedBytes = 256 << 10;

}  // namespace

Builder::Builder(Linkage& linkage, size_t function) : linkage_(linkage) {
  draft_.function = function;
  draft_.registers = {kReturnAddress.width, kCarry.width};
  draft_.steps.reserve(this->function().body.size() / 24);
}

Draft Builder::build() {
  const std::string_view body = function().body;
  statement_.text = function().name;
  try {
    declare_signature();
    for (Tokens tokens(body); !tokens.at_end();) read_item(tokens);
    statement_ = {body.substr(body.size()), {}, Opcode("ret"), {}};
    decode_statement();
    resolve_labels();
  } catch (const Unreadable& error) {
    const std::string_view all = linkage_.source.text;
    const std::string_view rest = all.substr(static_cast<size_t>(statement_.text.data() - all.data()));
    throw Unreadable(std::string(error.what()) + " in " + quoted(tidy(rest.substr(0, rest.find(';')))) + " (PTX line " +
                     std::to_string(linkage_.source.line_of(rest)) + ")");
  }
  draft_.local_bytes = std::max(draft_.local_bytes, frame_peak_);
  return std::move(draft_);
}

void Builder::declare_signature() {
  const Function& self = function();
  const std::vector<Parameter> layout = lay_out_parameters(self);
  for (size_t i = 0; i < layout.size(); ++i) {
    const Declaration& parameter = self.parameters[i];
    if (parameter.space != Space::kParam) throw Unreadable("parameters must be in .param space");
    const auto bytes = static_cast<uint32_t>(parameter.bytes);
    const uint32_t offset = self.is_kernel ? static_cast<uint32_t>(layout[i].offset) : place_in_frame(parameter);
    symbols_.push_back(
        {parameter.name, self.is_kernel ? Symbol::kKernelParameter : Symbol::kFrame, {}, offset, bytes, Space::kParam});
    draft_.parameters.push_back({offset, bytes});
  }
  for (const Declaration& result : self.results) {
    if (self.results.size() > 1 || result.space != Space::kParam || result.bytes > kMostLocalBytes) {
      throw Unreadable("a function may have one result, in .param space");
    }
    symbols_.push_back({result.name, Symbol::kResult, {}, 0, static_cast<uint32_t>(result.bytes), Space::kParam});
    linkage_.result_bytes = std::max(linkage_.result_bytes, symbols_.back().count);
  }
}

uint32_t Builder::place_in_frame(const Declaration& declaration) {
  const size_t offset = round_up(draft_.local_bytes, declaration.alignment);
  if (offset + declaration.bytes > kMostLocalBytes) throw Unreadable("too much local memory");
  draft_.local_bytes = static_cast<uint32_t>(offset + declaration.bytes);
  return static_cast<uint32_t>(offset);
}

Symbol Builder::place_in_shared(const Declaration& declaration) {
  if (declaration.bytes == 0) {
    linkage_.dynamic_alignment =
        std::max(linkage_.dynamic_alignment, std::min(declaration.alignment, kMostSharedBytes));
    return {declaration.name, Symbol::kDynamicShared, {}, 0, 0, Space::kShared};
  }
  const size_t offset = round_up(linkage_.program.static_shared_bytes, declaration.alignment);
  const auto [entry, is_new] = linkage_.shared_offsets.emplace(declaration.name.data(), offset);
  if (is_new) {
    if (offset + declaration.bytes > kMostSharedBytes) throw Unreadable("too much shared memory");
    linkage_.program.static_shared_bytes = static_cast<uint32_t>(offset + declaration.bytes);
  }
  return {declaration.name, Symbol::kShared, {}, entry->second, 0, Space::kShared};
}

void Builder::declare(const Declaration& declaration) {
  if (declaration.space == Space::kRegister) {
    const size_t first = draft_.registers.size();
    const Width width = width_of(declaration.type);
    if (first + declaration.registers > kMostRegisters) throw Unreadable("too many registers");
    symbols_.push_back(
        {declaration.name, Symbol::kRegister, width, static_cast<uint32_t>(first), declaration.registers});
    draft_.registers.resize(first + std::max(declaration.registers, 1U), width);
  } else if (declaration.space == Space::kShared) {
    symbols_.push_back(place_in_shared(declaration));
  } else if (declaration.space == Space::kLocal || declaration.space == Space::kParam) {
    const uint32_t offset = place_in_frame(declaration);
    symbols_.push_back(
        {declaration.name, Symbol::kFrame, {}, offset, static_cast<uint32_t>(declaration.bytes), declaration.space});
  } else {
    throw Unreadable("global variables must be declared outside functions");
  }
}

void Builder::read_item(Tokens& tokens) {
  statement_.text = tokens.peek();
  if (tokens.accept("{")) {
    enclosing_.push_back(open_.back().id);
    open_.push_back({enclosing_.size() - 1, symbols_.size(), draft_.local_bytes});
  } else if (open_.size() > 1 && tokens.accept("}")) {
    symbols_.resize(open_.back().symbols);
    // Calls take turns with the memory of their arguments.
    frame_peak_ = std::max(frame_peak_, draft_.local_bytes);
    draft_.local_bytes = open_.back().local_bytes;
    open_.pop_back();
  } else if (tokens.at_directive()) {
    read_directive(tokens);
  } else if (!tokens.accept(";")) {
    const bool is_guarded = tokens.accept("@");
    statement_.guard.is_negated = is_guarded && tokens.accept("!");
    statement_.guard.name = is_guarded ? tokens.name() : "";
    const std::string_view word = tokens.name();
    if (!is_guarded && tokens.accept(":")) return read_label(tokens, word);
    statement_.opcode = Opcode(word);
    read_operands(tokens, statement_.operands);
    statement_.text = {statement_.text.data(), tokens.next().data()};
    decode_statement();
  }
}

void Builder::read_directive(Tokens& tokens) {
  if (tokens.peek() == ".loc") return tokens.skip_line();
  if (tokens.peek() == ".pragma") return tokens.skip_statement();
  const Declaration first = read_declaration(tokens);
  declare(first);
  while (tokens.accept(",")) declare(read_next_name(tokens, first));
  tokens.expect(";");
}

void Builder::read_label(Tokens& tokens, std::string_view name) {
  if (tokens.accept(".callprototype") || tokens.accept(".calltargets")) return tokens.skip_statement();
  if (tokens.accept(".branchtargets")) {
    std::vector<uint32_t>& table = branch_tables_[name] = {};
    do {
      table.push_back(static_cast<uint32_t>(label(tokens.name())));
    } while (tokens.accept(","));
    return tokens.expect(";");
  }
  if (!label_steps_.emplace(std::pair(open_.back().id, name), draft_.steps.size()).second) {
    throw Unreadable("a label is defined twice");
  }
}

void Builder::decode_statement() {
  const auto decoder = decoders().find(opcode().name());
  if (decoder == decoders().end()) throw Unreadable("unknown instruction");
  guard_ = statement_.guard.name.empty() ? Value{} : target(statement_.guard.name, kPred).read();
  decoder->second(*this);
  opcode().check_all_taken();
}

int Builder::label(std::string_view name) {
  if (name.empty()) throw Unreadable("expected a label");
  label_uses_.push_back({name, open_.back().id});
  return static_cast<int>(label_uses_.size() - 1);
}

int Builder::branch_table(std::string_view name) {
  const auto table = branch_tables_.find(name);
  if (table == branch_tables_.end()) throw Unreadable("unknown list of targets");
  draft_.tables.push_back(linkage_.program.branch_tables.size());
  linkage_.program.branch_tables.push_back(table->second);
  return static_cast<int>(draft_.tables.back());
}

void Builder::resolve_labels() {
  for (auto [name, braces] : label_uses_) {
    auto found = label_steps_.find({braces, name});
    while (found == label_steps_.end() && braces != 0) found = label_steps_.find({braces = enclosing_[braces], name});
    statement_.text = name;
    if (found == label_steps_.end()) throw Unreadable("unknown label");
    draft_.labels.push_back(found->second);
  }
}

bool Builder::weaken(std::string_view how) {
  std::vector<OrderingSite>& sites = linkage_.program.ordering_sites;
  sites.push_back({how, function().name, statement_.text});
  return std::ranges::count(linkage_.weakened_sites, sites.size() - 1) != 0;
}

}  // namespace gpusim
