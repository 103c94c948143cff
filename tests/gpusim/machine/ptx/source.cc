#include "gpusim/machine/ptx/source.h"

#include <algorithm>
#include <bit>

namespace gpusim {
namespace {

constexpr size_t kMostBytes = size_t{1} << 32;

std::vector<Declaration> read_parameters(Tokens& tokens) {
  std::vector<Declaration> list;
  if (!tokens.accept("(") || tokens.accept(")")) return list;
  do {
    list.push_back(read_declaration(tokens));
  } while (tokens.accept(","));
  tokens.expect(")");
  return list;
}

void read_tuning(Tokens& tokens, Function& function) {
  while (tokens.at_directive()) {
    const std::string_view directive = tokens.next();
    if (directive == ".pragma") {
      tokens.skip_statement();
    } else if (directive == ".maxntid" || directive == ".reqntid") {
      uint64_t threads = 1;
      do {
        threads = std::min<uint64_t>(threads * tokens.count(), 1024);
      } while (tokens.accept(","));
      function.most_threads = static_cast<uint32_t>(threads);
    } else if (directive == ".minnctapersm" || directive == ".maxnreg" || directive == ".maxclusterrank") {
      tokens.count();
    } else if (directive != ".noreturn") {
      throw Unreadable("unknown directive " + quoted(directive));
    }
  }
}

void read_function(Tokens& tokens, Source& source) {
  Function function;
  function.is_kernel = tokens.next() == ".entry";
  if (!function.is_kernel) function.results = read_parameters(tokens);
  function.name = tokens.name();
  function.parameters = read_parameters(tokens);
  read_tuning(tokens, function);
  function.is_defined = !tokens.accept(";");
  if (function.is_defined) function.body = tokens.skip_braces();

  const auto [entry, is_new] = source.function_named.emplace(function.name, source.functions.size());
  if (is_new) {
    source.functions.push_back(std::move(function));
  } else if (function.is_defined) {
    if (source.functions[entry->second].is_defined) throw Unreadable(quoted(function.name) + " is defined twice");
    source.functions[entry->second] = std::move(function);
  }
}

uint64_t read_address(Tokens& tokens, Source& source, ModuleVariable& variable) {
  std::string_view name = tokens.name();
  if (name == "generic" && tokens.accept("(")) {
    name = tokens.name();
    tokens.expect(")");
  }
  if (tokens.accept("+")) tokens.number();
  const auto function = source.function_named.find(name);
  if (function == source.function_named.end()) {
    variable.holds_addresses = true;
    return 0;
  }
  source.functions_in_tables.push_back(function->second);
  return kFirstFunctionAddress + function->second;
}

uint64_t read_element(Tokens& tokens, Source& source, ModuleVariable& variable) {
  if (!tokens.at_number()) return read_address(tokens, source, variable);
  const Number number = tokens.number();
  if (!tokens.accept("(")) return bits_of(number, variable.declaration.type);
  // 0xFF00(name) is one byte of an address.
  const uint64_t address = read_address(tokens, source, variable);
  tokens.expect(")");
  return (address & number.bits) >> (std::countr_zero(number.bits) % 64);
}

std::vector<std::byte> read_initializer(Tokens& tokens, Source& source, ModuleVariable& variable) {
  std::vector<std::byte> bytes;
  size_t depth = 0;
  do {
    while (tokens.accept("{")) ++depth;
    const uint64_t bits = read_element(tokens, source, variable);
    for (unsigned i = 0; i < variable.declaration.type.bytes(); ++i)
      bytes.push_back(static_cast<std::byte>(bits >> 8 * i));
    while (depth != 0 && tokens.accept("}")) --depth;
  } while (depth != 0 && tokens.accept(","));
  if (depth != 0) tokens.fail("`}`");
  return bytes;
}

void read_variable(Tokens& tokens, Source& source) {
  ModuleVariable variable{read_declaration(tokens), source.variables.size()};
  Declaration& declaration = variable.declaration;
  if (declaration.space != Space::kShared) {
    std::vector<std::byte> initial;
    if (tokens.accept("=")) initial = read_initializer(tokens, source, variable);
    if (declaration.bytes == 0) declaration.bytes = initial.size();
    if (initial.size() > declaration.bytes) throw Unreadable(quoted(declaration.name) + " has too many initial values");
    source.variables.push_back({std::string(declaration.name), declaration.bytes, std::move(initial)});
  }
  tokens.expect(";");
  source.variable_named[declaration.name] = variable;
}

void read_item(Tokens& tokens, Source& source) {
  while (tokens.accept(".visible") || tokens.accept(".extern") || tokens.accept(".weak") || tokens.accept(".common")) {
  }
  const std::string_view word = tokens.peek();
  if (word == ".entry" || word == ".func") {
    read_function(tokens, source);
  } else if (word == ".global" || word == ".const" || word == ".shared") {
    read_variable(tokens, source);
  } else if (word == ".target" || word == ".file") {
    tokens.skip_line();
  } else if (word == ".pragma") {
    tokens.skip_statement();
  } else if (tokens.accept(".address_size")) {
    tokens.expect("64");
  } else if (tokens.accept(".section")) {
    tokens.next();
    tokens.skip_braces();
  } else {
    tokens.fail("a function, a variable or a directive");
  }
}

}  // namespace

size_t Source::line_of(std::string_view part) const {
  return 1 + static_cast<size_t>(std::count(text.data(), part.data(), '\n'));
}

std::optional<Space> space_named(std::string_view directive) {
  if (directive == ".reg") return Space::kRegister;
  if (directive == ".param") return Space::kParam;
  if (directive == ".local") return Space::kLocal;
  if (directive == ".shared") return Space::kShared;
  if (directive == ".global") return Space::kGlobal;
  if (directive == ".const") return Space::kConst;
  return {};
}

uint64_t bits_of(Number number, Type type) {
  if (type.is(Format::kF32) && number.kind == Number::kDouble) {
    return std::bit_cast<uint32_t>(static_cast<float>(std::bit_cast<double>(number.bits)));
  }
  if (type.is(Format::kF64) && number.kind == Number::kFloat) {
    return std::bit_cast<uint64_t>(double{std::bit_cast<float>(static_cast<uint32_t>(number.bits))});
  }
  return number.bits;
}

Declaration read_declaration(Tokens& tokens) {
  Declaration declaration;
  const std::optional<Space> space = space_named(tokens.peek());
  if (!space) tokens.fail("a state space");
  declaration.space = *space;
  tokens.next();
  bool describes_pointee = false;
  while (tokens.at_directive()) {
    const std::string_view word = tokens.next();
    if (word == ".align") {
      const uint64_t alignment = tokens.count();
      if (!std::has_single_bit(alignment)) throw Unreadable("an alignment is not a power of two");
      if (!describes_pointee) declaration.alignment = alignment;
    } else if (const std::optional<Type> type = type_named(word.substr(1))) {
      declaration.type = *type;
    } else if (word == ".ptr") {
      describes_pointee = true;
    } else if (word == ".attribute") {
      for (const char* token : {"(", ".managed", ")"}) tokens.expect(token);
    } else if (!describes_pointee || !space_named(word)) {
      throw Unreadable("unknown directive " + quoted(word));
    }
  }
  if (declaration.type.bits == 0) tokens.fail("a type");
  declaration.alignment = std::max<size_t>(declaration.alignment, declaration.type.bytes());
  return read_next_name(tokens, declaration);
}

Declaration read_next_name(Tokens& tokens, Declaration like) {
  like.name = tokens.name();
  like.bytes = like.type.bytes();
  like.registers = 0;
  if (tokens.accept("<")) {
    like.registers = static_cast<uint32_t>(tokens.count());
    tokens.expect(">");
  }
  while (tokens.accept("[")) {
    like.bytes *= tokens.peek() == "]" ? 0 : tokens.count();
    if (like.bytes > kMostBytes) throw Unreadable(quoted(like.name) + " is too large");
    tokens.expect("]");
  }
  return like;
}

Source read_source(std::string_view text) {
  Source source;
  source.text = text;
  Tokens tokens(text);
  try {
    tokens.expect(".version");
    tokens.number();
    while (!tokens.at_end()) read_item(tokens, source);
  } catch (const Unreadable& error) {
    throw Unreadable("PTX line " + std::to_string(source.line_of(tokens.peek())) + ": " + error.what());
  }
  return source;
}

}  // namespace gpusim
