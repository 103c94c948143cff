// What nvcc made of the kernels. None of this needs a GPU.
#include <dlfcn.h>
#include <fatbinary_section.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "gpusim/runtime/fat_binary.h"

namespace sennit::test {
namespace {

std::filesystem::path module_path() {
  Dl_info library = {};
  dladdr(dlsym(RTLD_DEFAULT, "sennit_version"), &library);
  return std::filesystem::path(library.dli_fname).replace_filename("libsennit_cuda.so");
}

std::string read_file(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path, std::ios::binary).rdbuf();
  return text.str();
}

bool has(const std::string& text, const char* part) { return text.find(part) != std::string::npos; }

// What `ptxas -v` said of all the module's sources. Empty away from the build folder.
std::string ptxas_reports() {
  std::string reports;
  std::error_code missing;
  for (const auto& file : std::filesystem::directory_iterator(SENNIT_CUDA_OBJECTS, missing)) {
    if (file.path().string().ends_with(".cu.o.ptxas")) reports += read_file(file.path());
  }
  return reports;
}

TEST(Module, IsAtMostTwentyMegabytes) { EXPECT_LE(std::filesystem::file_size(module_path()), 20'000'000); }

TEST(Module, HasNoKernelThatSpillsOnAnyArchitecture) {
  std::set<int> architectures;
  std::string function;
  int architecture = 0, functions = 0;
  std::istringstream lines(ptxas_reports());
  for (std::string line; std::getline(lines, line);) {
    if (const size_t at = line.find("for 'sm_"); at != std::string::npos) {
      architectures.insert(architecture = std::stoi(line.substr(at + 8)));
    }
    if (has(line, "Function properties for")) function = line.substr(line.rfind(' ') + 1);
    if (!has(line, "spill stores")) continue;
    ++functions;
    EXPECT_TRUE(has(line, " 0 bytes spill stores, 0 bytes spill loads"))
        << function << " for sm_" << architecture << ":" << line;
  }
  const char* ci = std::getenv("CI");
  if (ci != nullptr && std::string(ci) == "true" && SENNIT_IS_RELEASE) {
    EXPECT_EQ(architectures, (std::set{75, 80, 90, 100, 120})) << "CI must build all machine code";
  } else if (architectures.empty()) {
    GTEST_SKIP() << "no reports of ptxas in " SENNIT_CUDA_OBJECTS ": this build has only PTX, or has been moved";
  }
  EXPECT_GT(functions, 0);
}

// Of each source in the module.
std::vector<std::string> embedded_ptx(int architecture) {
  const std::string module = read_file(module_path());
  const std::string start_of_fat_binary("\x50\xed\x55\xba\x01\x00\x10\x00", 8);
  std::vector<std::string> texts;
  for (size_t at = 0; (at = module.find(start_of_fat_binary, at)) != std::string::npos; ++at) {
    const __fatBinC_Wrapper_t wrapper = {FATBINC_MAGIC, FATBINC_VERSION,
                                         reinterpret_cast<const unsigned long long*>(module.data() + at), nullptr};
    const auto ptx = gpusim::runtime::newest_ptx(&wrapper, architecture);
    if (ptx && ptx->architecture == architecture) texts.push_back(ptx->text);
  }
  return texts;
}

TEST(Module, MovesVectorsConvertsPairsAndReadsNothingThroughTheReadOnlyCache) {
  for (const int architecture : {80, 90}) {
    SCOPED_TRACE(architecture);
    const std::vector<std::string> texts = embedded_ptx(architecture);
    ASSERT_EQ(texts.size(), 2) << "the executor and the small all-reduce";
    for (const std::string& ptx : texts) {
      for (const char* instruction :
           {"ld.global.v4.", "st.global.v4.", ".global.v2.u64", "cvt.rn.f16x2.f32", "cvt.rn.bf16x2.f32"}) {
        EXPECT_TRUE(has(ptx, instruction)) << instruction;
      }
      // That cache does not see what peers write during a kernel.
      EXPECT_FALSE(has(ptx, "ld.global.nc"));
    }
    for (const char* conversion : {"e4m3x2.f32", "e5m2x2.f32"}) {
      EXPECT_EQ(has(texts[0] + texts[1], conversion), architecture == 90) << conversion;
    }
  }
}

}  // namespace
}  // namespace sennit::test
