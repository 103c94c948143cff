// printf and assert in a kernel.
#include <cstdio>

#include "gpusim/machine/instructions/instruction_set.h"
#include "gpusim/machine/memory/spaces.h"

namespace gpusim {
namespace {

// One thread's view of memory and of the call's arguments.
class Caller {
 public:
  Caller(Warp& warp, const Instruction& instruction, unsigned lane)
      : warp_(warp), arguments_(warp.program->argument_lists[instruction.immediate]), lane_(lane) {}

  uint64_t argument(size_t index) const {
    return read(kLocalWindow + arguments_[index].offset, arguments_[index].bytes == 8 ? 8 : 4);
  }

  uint64_t read(uint64_t address, unsigned bytes) const {
    Access access{1U << lane_, warp_.index, bytes, {}, {}};
    access.addresses[lane_] = address;
    load(warp_, access, bytes, {});
    return load_element(access.data[lane_], bytes);
  }

  std::string string_at(uint64_t address) const {
    std::string text;
    while (const auto c = static_cast<char>(read(address++, 1))) text += c;
    return text;
  }

 private:
  Warp& warp_;
  const std::vector<Extent>& arguments_;
  unsigned lane_;
};

template <class T>
std::string formatted(const std::string& specification, T value) {
  char text[512];
  std::snprintf(text, sizeof text, specification.c_str(), value);
  return text;
}

// The values lie one after another, each aligned to its size.
std::string expand(const Caller& caller, const std::string& format, uint64_t values, uint32_t& count) {
  const auto next = [&](unsigned bytes) {
    values = round_up(values, bytes) + bytes;
    ++count;
    return caller.read(values - bytes, bytes);
  };
  std::string text;
  for (size_t at = 0; at < format.size(); ++at) {
    const size_t end = format[at] == '%' ? format.find_first_not_of("-+ #0123456789.hlz", at + 1) : std::string::npos;
    if (end == std::string::npos) {
      text += format[at];
      continue;
    }
    const std::string specification = format.substr(at, end + 1 - at);
    const auto is_any_of = [&](std::string_view letters) {
      return letters.find(format[end]) != std::string_view::npos;
    };
    if (is_any_of("s")) {
      text += formatted("%" + specification.substr(1, specification.find_first_of("hlzs") - 1) + "s",
                        caller.string_at(next(8)).c_str());
    } else if (is_any_of("aAeEfFgG")) {
      text += formatted(specification, from_word<double>(next(8)));
    } else if (is_any_of("cdiouxXp")) {
      const bool is_long = specification.find_first_of("lzp") != std::string::npos;
      text += is_long ? formatted(specification, next(8)) : formatted(specification, static_cast<uint32_t>(next(4)));
    } else {
      text += is_any_of("%") ? "%" : specification;
    }
    at = end;
  }
  return text;
}

void run_printf(Warp& warp, const Instruction& instruction, Mask lanes) {
  for_lanes(lanes, [&](unsigned lane) {
    const Caller caller(warp, instruction, lane);
    uint32_t count = 0;
    std::fputs(expand(caller, caller.string_at(caller.argument(0)), caller.argument(1), count).c_str(), stdout);
    std::memcpy(warp.local + lane * warp.local_stride, &count, sizeof count);
  });
  std::fflush(stdout);
}

void run_failed_assertion(Warp& warp, const Instruction& instruction, Mask lanes) {
  const Caller caller(warp, instruction, first_lane(lanes));
  throw Violation{Fault::kTrap, first_lane(lanes),
                  "assertion " + quoted(caller.string_at(caller.argument(0))) + " failed at " +
                      caller.string_at(caller.argument(1)) + ":" + std::to_string(caller.argument(2)) + "."};
}

}  // namespace

void decode_system_call(Builder& builder, std::string_view name, size_t argument_list) {
  Linkage& linkage = builder.linkage();
  const size_t arguments = linkage.program.argument_lists[argument_list].size();
  const bool prints = name == "vprintf" && arguments == 2;
  if (!prints && (name != "__assertfail" || arguments != 5))
    throw Unreadable("the module does not define " + quoted(name));
  linkage.result_bytes = std::max<uint32_t>(linkage.result_bytes, sizeof(uint32_t));
  builder.emit(prints ? run_printf : run_failed_assertion, {}).instruction.immediate = argument_list;
}

}  // namespace gpusim
