# Run by CPack on the staged files. CPack's own use of dpkg-shlibdeps would make MPI, UCX and verbs hard dependencies,
# though only optional modules link them.
if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

file(GLOB_RECURSE staged ${CPACK_TEMPORARY_DIRECTORY}/*)
set(binaries)
set(folders)
foreach(file IN LISTS staged)
  if(IS_SYMLINK ${file})
    continue()
  endif()
  file(READ ${file} magic LIMIT 4 HEX)
  if(magic STREQUAL "7f454c46")
    cmake_path(GET file PARENT_PATH folder)
    list(APPEND binaries ${file})
    list(APPEND folders -l${folder})
  endif()
endforeach()
list(REMOVE_DUPLICATES folders)

# It insists on a source package, and knows a binary package's own libraries by this folder.
set(scratch ${CPACK_TOPLEVEL_DIRECTORY}/shlibdeps)
file(WRITE ${scratch}/debian/control "")
file(MAKE_DIRECTORY ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)
execute_process(COMMAND dpkg-shlibdeps -O --warnings=0 --ignore-missing-info ${folders} ${binaries}
                WORKING_DIRECTORY ${scratch} OUTPUT_VARIABLE needed OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE ${CPACK_TEMPORARY_DIRECTORY}/DEBIAN)
string(REGEX REPLACE "^shlibs:Depends=" "" needed "${needed}")
string(REPLACE ", " ";" needed "${needed}")

set(runtimes "^(libc6|libgcc-s1|libstdc\\+\\+6)( |$)")
set(optional ${needed} libhwloc15 libpmix2) # these two are loaded by name
list(FILTER needed INCLUDE REGEX "${runtimes}")
list(FILTER optional EXCLUDE REGEX "${runtimes}")
list(JOIN needed ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
list(JOIN optional ", " CPACK_DEBIAN_PACKAGE_SUGGESTS)
