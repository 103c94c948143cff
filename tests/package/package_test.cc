// The installed package, used from outside the tree after it has been moved.
#include <gmock/gmock.h>

#include <filesystem>

#include "package/shell.h"

namespace sennit::test {
namespace {

using testing::HasSubstr;

class Package : public testing::Test {
 protected:
  void SetUp() override {
    directory_ = std::filesystem::temp_directory_path() / "sennit-package-XXXXXX";
    ASSERT_NE(mkdtemp(directory_.data()), nullptr);
    ASSERT_TRUE(succeeded(run(shell_word(CMAKE) + " --install " + shell_word(BINARY_DIR) + " --prefix \"$PWD/first\"" +
                              " && mv first prefix && cp -r " + shell_word(SOURCE_DIR "/examples") + " examples")));
  }
  void TearDown() override { std::filesystem::remove_all(directory_); }

  // In a directory that holds prefix/ and examples/.
  Outcome run(const std::string& command) const {
    return shell("cd " + shell_word(directory_) + " && unset LD_LIBRARY_PATH DESTDIR && export LC_ALL=C" +
                 " CC=" + shell_word(C_COMPILER) + " CXX=" + shell_word(CXX_COMPILER) +
                 " PKG_CONFIG_PATH=\"$PWD/prefix/" LIBDIR "/pkgconfig\" && " + command);
  }

  void expect_right_on_two_ranks(const std::string& program) const {
    const Outcome job = run("prefix/bin/sennit run -n 2 -- " + program);
    EXPECT_TRUE(succeeded(job));
    EXPECT_THAT(job.output, HasSubstr("rank 1 of 2: 0 wrong"));
  }

  // The values of the file's dynamic entries with this tag.
  std::vector<std::string> dynamic_entries(const std::string& file, const std::string& tag) const {
    return lines(run("objdump -p " + file + " | awk '$1 == \"" + tag + "\" { print $2 }'").output);
  }

  const std::string kLibrary = "prefix/" LIBDIR "/libsennit.so";

 private:
  std::string directory_;
};

TEST_F(Package, CMakeBuildsTheExamplesAgainstIt) {
  ASSERT_TRUE(succeeded(run(shell_word(CMAKE) + " -S examples -B build -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" && " +
                            shell_word(CMAKE) + " --build build")));
  expect_right_on_two_ranks("build/all_reduce");
  expect_right_on_two_ranks("build/overlap");
}

TEST_F(Package, TheExampleTransportBuildsAgainstItAndJoinsTwoHosts) {
  ASSERT_TRUE(
      succeeded(run(shell_word(CMAKE) + " -S examples/transport -B plugin -DCMAKE_PREFIX_PATH=\"$PWD/prefix\" && " +
                    shell_word(CMAKE) + " --build plugin")));
  const Outcome job =
      run("LD_LIBRARY_PATH=$PWD/plugin SENNIT_TRANSPORTS=example SENNIT_LOG=info prefix/bin/sennit run -n 2 -- "
          "sh -c 'SENNIT_HOST_ID=$RANK exec prefix/bin/sennit bench all_reduce --device host -e 8' 2>&1");
  EXPECT_TRUE(succeeded(job));
  EXPECT_THAT(job.output, HasSubstr("reaches rank 1 by example"));
}

TEST_F(Package, PkgConfigBuildsTheCExampleAsStrictC99) {
  EXPECT_EQ(run("pkg-config --modversion sennit").output, VERSION "\n");
  ASSERT_TRUE(succeeded(run(
      "\"$CC\" -std=c99 -pedantic-errors -Wall -Wextra -Wstrict-prototypes -Wconversion -Werror examples/all_reduce.c"
      " $(pkg-config --cflags --libs sennit) -Wl,-rpath,\"$(pkg-config --variable=libdir sennit)\" -o all_reduce")));
  expect_right_on_two_ranks("./all_reduce");
}

TEST_F(Package, TheWrapperRejectsBuffersOfTwoTypesAtCompileTime) {
  const auto compile = [&](const std::string& output_type) {
    return run("printf '#include <sennit/sennit.hpp>\\nvoid f(sennit::Communicator& c, float (&a)[1], " + output_type +
               " (&b)[1]) { c.all_reduce(a, b, SENNIT_SUM); }' | \"$CXX\" -std=c++20 -pedantic-errors -Wall -Wextra"
               " -Wconversion -Werror -fsyntax-only $(pkg-config --cflags sennit) -x c++ -");
  };
  EXPECT_TRUE(succeeded(compile("float")));
  EXPECT_THAT(compile("int").output, HasSubstr("one element type"));
}

TEST_F(Package, TheLibraryExportsExactlyWhatTheHeaderDeclares) {
  const auto declared =
      lines(run(R"(sed -n 's/^SENNIT_API [^(]*\(sennit_[a-z_0-9]*\)(.*/\1/p' prefix/include/sennit/sennit.h)").output);
  ASSERT_THAT(declared, testing::Contains("sennit_all_reduce"));
  // Without symbol versions, and the absolute symbols that name them.
  const auto exported = run("nm -D --defined-only " + kLibrary + R"( | awk '$2 != "A" { sub(/@.*/, ""); print $3 }')");
  EXPECT_THAT(lines(exported.output), testing::UnorderedElementsAreArray(declared));
}

TEST_F(Package, TheLibraryHasASonameAndNeedsOnlyTheRuntimes) {
  EXPECT_THAT(dynamic_entries(kLibrary, "SONAME"),
              testing::ElementsAre(testing::MatchesRegex(R"(libsennit\.so\.[0-9]+)")));
  const auto needed = dynamic_entries(kLibrary, "NEEDED");
  EXPECT_THAT(needed, testing::Contains(testing::StartsWith("libc.so")));
  EXPECT_THAT(needed, testing::Each(testing::MatchesRegex(
                          R"((lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+)|ld-linux[-a-z0-9]*)\.so\.[0-9]+)")));
}

#ifdef SIMULATOR
TEST_F(Package, TheCudaModuleIsFoundBesideTheLibraryAndTheSimulatorIsNotInstalled) {
  const Outcome job =
      run("env -u CUDA_VISIBLE_DEVICES LD_DEBUG=files SENNIT_CUDA_MEMORY=2 LD_LIBRARY_PATH=" + shell_word(SIMULATOR) +
          " prefix/bin/sennit bench all_reduce --device cuda -g 2 -e 8 2>loaded");
  EXPECT_TRUE(succeeded(job));
  EXPECT_THAT(job.output, HasSubstr("values : 0 OK"));
  EXPECT_THAT(lines(run("grep 'calling init: .*libsennit_cuda' loaded").output),
              testing::ElementsAre(HasSubstr("/prefix/")));
  EXPECT_EQ(run("find prefix -name '*gpusim*' -o -name '*stand-in*'").output, "");
  EXPECT_THAT(dynamic_entries("prefix/" LIBDIR "/libsennit_cuda.so", "RUNPATH"),
              testing::Each(testing::Not(HasSubstr("gpusim"))));
}

TEST_F(Package, TheCommandNeedsNoCudaLibraryAndExplainsAMissingModule) {
  const auto needed = dynamic_entries("prefix/bin/sennit", "NEEDED");
  EXPECT_THAT(needed, testing::Contains(testing::StartsWith("libsennit.so")));
  EXPECT_THAT(needed, testing::Each(testing::Not(HasSubstr("cuda"))));
  const std::string bench = "prefix/bin/sennit bench all_reduce --ranks 2 -e 8 -n 1";
  EXPECT_THAT(run("rm prefix/" LIBDIR "/libsennit_cuda.so && " + bench).output,
              testing::AllOf(HasSubstr("host memory"), HasSubstr("values : 0 OK")));
  EXPECT_THAT(run(bench + " --device cuda").output, HasSubstr("libsennit_cuda.so: cannot open"));
}
#endif

#if WITH_MPI
TEST_F(Package, TheMpiLibraryFindsTheSennitBesideIt) {
  const Outcome loaded = run("ldd \"$PWD/prefix/" LIBDIR "/libsennit_mpi.so\"");
  EXPECT_THAT(loaded.output, testing::ContainsRegex("=> [^ ]*/prefix/" LIBDIR "/libsennit\\.so"));
  EXPECT_THAT(loaded.output, testing::Not(HasSubstr("not found")));
}
#endif

}  // namespace
}  // namespace sennit::test
