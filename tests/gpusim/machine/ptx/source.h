// The outline of a PTX module. Bodies stay text until a kernel needs them, so loading costs one pass.
#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "gpusim/machine/machine.h"
#include "gpusim/machine/ptx/tokens.h"
#include "gpusim/machine/ptx/type.h"

namespace gpusim {

enum class Space : uint8_t { kGeneric, kGlobal, kConst, kShared, kLocal, kParam, kRegister };

struct Declaration {
  std::string_view name;
  Space space = Space::kRegister;
  Type type;
  size_t alignment = 1;
  size_t bytes = 0;        // 0 for an array without a size
  uint32_t registers = 0;  // the n of `%r<n>`
};

struct Function {
  std::string_view name;
  bool is_kernel = false;
  bool is_defined = false;
  std::vector<Declaration> results, parameters;
  uint32_t most_threads = 1024;
  std::string_view body;
};

struct ModuleVariable {
  Declaration declaration;
  size_t index = 0;              // in Source::variables, unless shared
  bool holds_addresses = false;  // of other variables, which Variable::initial cannot express
};

// Points into the text that it was read from.
struct Source {
  std::string_view text;
  std::vector<Function> functions;
  std::map<std::string_view, size_t> function_named;
  std::map<std::string_view, ModuleVariable> variable_named;
  std::vector<Variable> variables;
  std::vector<size_t> functions_in_tables;

  size_t line_of(std::string_view part) const;
};

// The value of a pointer to functions[0].
inline constexpr uint64_t kFirstFunctionAddress = 0xf000'0000;

Source read_source(std::string_view text);

std::optional<Space> space_named(std::string_view directive);
// From the state space to the end of the first name and its sizes.
Declaration read_declaration(Tokens& tokens);
// A further name of the same declaration, after its comma.
Declaration read_next_name(Tokens& tokens, Declaration like);
// The bits of a literal as an operand or element of `type`.
uint64_t bits_of(Number number, Type type);

inline size_t round_up(size_t value, size_t step) { return (value + step - 1) / step * step; }

}  // namespace gpusim
