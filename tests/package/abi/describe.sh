#!/usr/bin/env bash
# describe.sh INCLUDE_FOLDER LIBRARY: prints the C ABI, a fact a line. The compiler supplies the values, the offsets and
# the types, with their aliases resolved, so the lines are the same on x86-64 and AArch64.
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"${CC:-cc}" -E -dD "$1/sennit/transport.h" | awk -f "$(dirname "${BASH_SOURCE[0]}")/declarations.awk" >"$work/calls"
"${CXX:-c++}" -I "$1" -I "$work" -o "$work/describe" -x c++ - <<'END'
#include <cxxabi.h>
#include <sennit/transport.h>
#include <stdio.h>
#include <typeinfo>
#define TYPE(type) abi::__cxa_demangle(typeid(type).name(), nullptr, nullptr, nullptr)
#define CONSTANT(name) printf("constant %s = %lld\n", #name, static_cast<long long>(name));
#define MACRO(name) printf("macro %s = %s\n", #name, EXPANSION(name));
#define EXPANSION(...) TEXT_OF_ALL(__VA_ARGS__)
#define TEXT_OF_ALL(...) #__VA_ARGS__
#define TYPEDEF(name) printf("typedef %s: %s\n", #name, TYPE(name));
#define DECLARED(kind, name) printf("%s %s: %s\n", #kind, #name, TYPE(decltype(name)));
#define STRUCT(name, growth) printf("struct %s %s, alignment %zu, size %zu\n", #name, growth, alignof(name), sizeof(name));
#define FIELD(of, name) printf("field %s.%s at %zu: %s\n", #of, #name, offsetof(of, name), TYPE(decltype(of::name)));
int main() {
#undef NULL
#include "calls"
}
END
"$work/describe"
objdump -p "$2" | awk '$1 == "SONAME" { print "soname", $2 }'
nm -D --defined-only "$2" | awk '{ print "export", $3, $2 }' | LC_ALL=C sort
