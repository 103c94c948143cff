# A C project that takes Sennit from the git repository at URL, as docs/install.md shows.
cmake_minimum_required(VERSION 3.25)
project(fetched LANGUAGES C)

include(FetchContent)
FetchContent_Declare(sennit GIT_REPOSITORY "${URL}" GIT_TAG main)
FetchContent_MakeAvailable(sennit)

add_executable(program program.c)
target_link_libraries(program PRIVATE sennit::sennit)
set_target_properties(program PROPERTIES INSTALL_RPATH "$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")
install(TARGETS program)
