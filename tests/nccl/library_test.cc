// The file itself: what it exports and what it needs.
#include <dlfcn.h>

#include <fstream>

#include "nccl/rig.h"
#include "package/shell.h"

namespace sennit::nccl {
namespace {

void expect_exported(const std::string& command, size_t at_least) {
  const std::vector<std::string> names = test::lines(test::shell(command).output);
  EXPECT_GE(names.size(), at_least);
  void* library = dlopen(NCCL_LIBRARY, RTLD_NOW);
  for (const std::string& name : names) {
    EXPECT_NE(dlsym(library, name.c_str()), nullptr) << name;
    EXPECT_EQ(dlsym(library, ("p" + name).c_str()), dlsym(library, name.c_str())) << name;
  }
}

TEST(NcclLibrary, ExportsAllThatItsClientsImport) {
  expect_exported("grep -v '^#' " + test::shell_word(IMPORTS) + " | grep -oE 'nccl\\w+'", 150);
}

#ifdef NCCL_HEADER
TEST(NcclLibrary, ExportsAllThatTheInstalledHeaderDeclares) {
  expect_exported("sed -nE 's/^[a-z][^(]*[ *](nccl\\w+)\\(.*/\\1/p' " + test::shell_word(NCCL_HEADER), 35);
}
#endif

TEST(NcclLibrary, HasNcclsNameNeedsNoDriverAndExportsNothingElse) {
  const std::string file = test::shell_word(NCCL_LIBRARY);
  EXPECT_THAT(test::shell("readelf -d " + file).output, testing::HasSubstr("[libnccl.so.2]"));
  EXPECT_THAT(
      test::shell("ldd " + file + " | awk '{print $1}'").output,
      testing::AllOf(testing::HasSubstr("libsennit.so"), testing::Not(testing::ContainsRegex("cuda|nvidia|verbs"))));
  EXPECT_THAT(test::lines(test::shell("nm -D --defined-only " + file).output),
              testing::Each(testing::ContainsRegex(" (p?nccl[A-Z]|sennit_stands_in_for_nccl)")));
}

TEST(NcclLibrary, SaysWhatItDoesNotSupport) {
  run(1, [](Rank&) {
    EXPECT_REFUSED(ncclDevCommCreate(), kInvalidUsage, "ncclDevCommCreate: not supported");
    EXPECT_REFUSED(ncclPutSignal(), kInvalidUsage, "Use ncclSend");
    const EncryptionConfig plain, secret{.mode = 1, .key = "key"};
    EXPECT_EQ(ncclSetEncryption(&plain), kSuccess);
    EXPECT_REFUSED(ncclSetEncryption(&secret), kInvalidUsage, "does not encrypt");
    for (int code = -1; code < 10; ++code) EXPECT_STRNE(ncclGetErrorString(Result{code}), "");
  });
}

}  // namespace
}  // namespace sennit::nccl
