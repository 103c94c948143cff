// Comparisons and selection.
#include "gpusim/machine/instructions/formats.h"
#include "gpusim/machine/instructions/instruction_set.h"

namespace gpusim {
namespace {

template <class T>
bool equal(T a, T b) {
  return a == b;
}
template <class T>
bool less(T a, T b) {
  return a < b;
}
template <class T>
bool at_most(T a, T b) {
  return a <= b;
}
template <class T>
bool differs(T a, T b) {
  return std::islessgreater(a, b);
}
template <class T>
bool unordered(T a, T b) {
  return std::isunordered(a, b);
}
template <class T>
T selected(T a, T b, bool first) {
  return b ^ ((a ^ b) & -T{first});
}
template <class T>
bool is_of_class(T a, uint32_t classes) {
  return (classes >> std::fpclassify(a) & 1) != 0;
}
bool both_true(bool a, bool b) { return a && b; }
bool either_true(bool a, bool b) { return a || b; }
bool one_true(bool a, bool b) { return a != b; }
uint32_t merged(uint32_t a, uint32_t b) { return a | b; }
uint32_t without_subnormal_halves(uint32_t bits) {
  return bits & (((bits & 0x7c00) != 0 ? 0xffff : 0) | ((bits & 0x7c00'0000) != 0 ? 0xffff'0000 : 0));
}

// Every relation is one of five, perhaps with its operands swapped or its result inverted.
enum class Basic { kEqual, kLess, kAtMost, kDiffers, kUnordered };

struct Relation {
  std::string_view name;
  Basic basic;
  bool swaps, inverts;
};

constexpr Relation kIntegerRelations[] = {{"eq", Basic::kEqual, false, false}, {"ne", Basic::kEqual, false, true},
                                          {"lt", Basic::kLess, false, false},  {"ge", Basic::kLess, false, true},
                                          {"gt", Basic::kLess, true, false},   {"le", Basic::kLess, true, true},
                                          {"lo", Basic::kLess, false, false},  {"hs", Basic::kLess, false, true},
                                          {"hi", Basic::kLess, true, false},   {"ls", Basic::kLess, true, true}};
constexpr Relation kFloatRelations[] = {
    {"eq", Basic::kEqual, false, false},      {"neu", Basic::kEqual, false, true},
    {"ne", Basic::kDiffers, false, false},    {"equ", Basic::kDiffers, false, true},
    {"lt", Basic::kLess, false, false},       {"geu", Basic::kLess, false, true},
    {"gt", Basic::kLess, true, false},        {"leu", Basic::kLess, true, true},
    {"le", Basic::kAtMost, false, false},     {"gtu", Basic::kAtMost, false, true},
    {"ge", Basic::kAtMost, true, false},      {"ltu", Basic::kAtMost, true, true},
    {"nan", Basic::kUnordered, false, false}, {"num", Basic::kUnordered, false, true}};

Operation operation_for(Basic basic, Type type) {
  if (type.is_integer()) {
    return by_integer(type, [&]<class T>(T) {
      return basic == Basic::kLess ? kOperation<less<T>> : kOperation<equal<std::make_unsigned_t<T>>>;
    });
  }
  return by_float(type.is_half() ? kF32 : type, [&]<class T>(T) {
    return std::array{kOperation<equal<T>>, kOperation<less<T>>, kOperation<at_most<T>>, kOperation<differs<T>>,
                      kOperation<unordered<T>>}[static_cast<size_t>(basic)];
  });
}

// The part that set and setp share: operands 1 to 3.
class Comparison {
 public:
  Comparison(Builder& builder, Type type) : builder_(builder), type_(type) {
    Opcode& opcode = builder.opcode();
    const std::span<const Relation> relations =
        type.is_float() ? std::span<const Relation>(kFloatRelations) : kIntegerRelations;
    const auto found =
        std::find_if(relations.begin(), relations.end(), [&](const Relation& r) { return opcode.take(r.name); });
    if (found == relations.end()) throw Unreadable("unknown comparison");
    relation_ = *found;
    combiner_ = opcode.take_one_of({"and", "or", "xor"});
    builder.expect_operands(combiner_ < 0 ? 3 : 4);
    a_ = builder.source(relation_.swaps ? 2 : 1, type);
    b_ = builder.source(relation_.swaps ? 1 : 2, type);
    if ((type.is(Format::kF32) || type.is(Format::kF16)) && opcode.take("ftz")) {
      for (Value* value : {&a_, &b_}) {
        *value =
            type.is_half() ? builder.compute(kOperation<without_subnormal_halves>, {*value}) : flushed(builder, *value);
      }
    }
    if (combiner_ >= 0) other_ = builder.source(3, kPred);
  }

  // The second result is that of the upper halves of pairs, and otherwise that of the opposite relation.
  void emit(Value target, bool second) {
    const auto read = [&](Value value) {
      return type_.is_half() ? widened(builder_, value, type_.format, second && type_.is_pair) : value;
    };
    const Value compared = combiner_ < 0 ? target : builder_.temporary(Width::kPredicate);
    const bool inverts = relation_.inverts != (second && !type_.is_pair);
    builder_.emit(operation_for(relation_.basic, type_).run, {compared, read(a_), read(b_)}).instruction.immediate =
        inverts ? kAllLanes : 0;
    if (combiner_ < 0) return;
    const Operation combine =
        std::array{kOperation<both_true>, kOperation<either_true>, kOperation<one_true>}[combiner_];
    builder_.emit(combine.run, {target, compared.read(), other_});
  }

  Value result(bool second) {
    const Value value = builder_.temporary(Width::kPredicate);
    emit(value, second);
    return value.read();
  }

 private:
  Builder& builder_;
  Type type_;
  Relation relation_;
  int combiner_;
  Value a_, b_, other_;
};

void decode_setp(Builder& builder) {
  Comparison comparison(builder, builder.opcode().take_type());
  const Operand& targets = builder.operand(0);
  if (targets.second.empty()) return comparison.emit(builder.target(0, kPred), false);
  const Value first = comparison.result(false);
  comparison.emit(builder.target(targets.second, kPred), true);
  emit_move(builder, builder.target(targets.name, kPred), first);
}

void decode_set(Builder& builder) {
  const Type to = builder.opcode().take_type(), from = builder.opcode().take_type();
  if (to.bits > 32) refuse_type();
  Comparison comparison(builder, from);
  const uint64_t truth = to.is_float() ? encode({to.format}, 1.0) : from.is_pair ? 0xffff : 0xffff'ffff;
  const auto half = [&](bool upper) {
    return builder.compute(kOperation<selected<uint32_t>>,
                           {builder.constant(truth << (upper ? 16 : 0), Width::kNarrow),
                            builder.constant(0, Width::kNarrow), comparison.result(upper)});
  };
  const Value low = half(false);
  builder.emit(kOperation<merged>.run, {builder.target(0, to), low, from.is_pair ? half(true) : low});
}

Operation selection(Type type) {
  Operation operation = by_width(type, []<class T>(T) { return kOperation<selected<T>>; });
  operation.types[1] = operation.types[2] = type;
  return operation;
}

void decode_slct(Builder& builder) {
  const Type type = builder.opcode().take_type(), by = builder.opcode().take_type();
  if (by.bits != 32) refuse_type();
  builder.expect_operands(4);
  const Value chooser = builder.opcode().take("ftz") ? flushed(builder, builder.source(3, by)) : builder.source(3, by);
  const Value first = builder.compute(by.is_float() ? kOperation<at_most<float>> : kOperation<at_most<int32_t>>,
                                      {builder.constant(0, Width::kNarrow), chooser});
  builder.emit(selection(type).run, {builder.target(0, type), builder.source(1, type), builder.source(2, type), first});
}

void decode_testp(Builder& builder) {
  constexpr uint32_t kNormal = 1 << FP_NORMAL | 1 << FP_ZERO, kSubnormal = 1 << FP_SUBNORMAL,
                     kInfinite = 1 << FP_INFINITE;
  constexpr uint32_t kClasses[] = {kNormal | kSubnormal, kInfinite, kNormal | kSubnormal | kInfinite,
                                   1 << FP_NAN,          kNormal,   kSubnormal};
  const int test = builder.opcode().need_one_of({"finite", "infinite", "number", "notanumber", "normal", "subnormal"});
  const Type type = builder.opcode().take_type();
  builder.expect_operands(2);
  builder.emit(by_float(type, []<class T>(T) { return kOperation<is_of_class<T>>; }).run,
               {builder.target(0, kPred), builder.source(1, type), builder.constant(kClasses[test], Width::kNarrow)});
}

}  // namespace

void add_comparisons(Decoders& table) {
  table["setp"] = decode_setp;
  table["set"] = decode_set;
  table["selp"] = [](Builder& builder) { builder.emit(selection(builder.opcode().take_type())); };
  table["slct"] = decode_slct;
  table["testp"] = decode_testp;
}

}  // namespace gpusim
