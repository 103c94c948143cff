// The forms in which results are presented. docs/command.md promises the columns and the JSON fields.
#pragma once

#include <string>

#include "bench/results.h"

namespace sennit::command {

// nccl-tests' columns, then the algorithm and the protocol. Every line but a row begins with '#'.
std::string table_header(const Results& results);
std::string table_row(const Row& row);
std::string table_footer(const Results& results);

std::string json_report(const Results& results);

// Latency and bandwidth against size.
std::string svg_plot(const Results& results);

// "all_reduce on 2 ranks", and whether they were simulated.
std::string title_of(const Results& results);
// What the ranks and buffers were, and how a time was taken.
std::string setting_of(const Results& results);
std::string method_of(const BenchOptions& options);
// The running library's, as "0.1.0".
std::string library_version();

// Throws if the file could not be written. Leaves it as it was, or absent.
void require_writable(const std::string& path);
void write_file(const std::string& path, const std::string& text);

}  // namespace sennit::command
