// Calls in words.
#pragma once

#include <string>

#include "control/standing.h"
#include "protocol/call.h"

namespace sennit {

inline CallShape shape_of(const RecordedCall& call) { return CallShape::from_kind(call.kind, call.bytes); }

// "all_gather_v"
std::string name_call(const CallShape& shape);
// "all_reduce of 1024 x float32 with sum"
std::string describe_call(const RecordedCall& call);
// "all_reduce #12", or "recv from rank 3"
std::string title_of(const NumberedCall& call);
// " on "name"", or nothing.
std::string on_name(const std::string& name);

}  // namespace sennit
