find_package(fmt REQUIRED)
sennit_part(base SOURCES descriptor.cc error.cc log.cc process.cc settings.cc text.cc USES Threads::Threads ${CMAKE_DL_LIBS})
# Only fmt's headers: text.cc compiles the rest.
get_target_property(fmt_headers fmt::fmt INTERFACE_INCLUDE_DIRECTORIES)
target_include_directories(sennit_base SYSTEM PUBLIC ${fmt_headers})
