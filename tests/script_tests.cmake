# sennit_script_tests(SUITE SCRIPT): each function of the script whose name begins with a capital is a test, which
# `SCRIPT BUILD_FOLDER NAME` runs. Sets script_tests to their names.
function(sennit_script_tests suite script)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${script})
  file(STRINGS ${script} names REGEX "^[A-Z][A-Za-z0-9]*\\(\\) {$")
  list(TRANSFORM names REPLACE "\\(.*" "")
  foreach(name IN LISTS names)
    add_test(NAME ${suite}.${name} COMMAND ${script} ${PROJECT_BINARY_DIR} ${name})
  endforeach()
  list(TRANSFORM names PREPEND ${suite}.)
  set_tests_properties(${names} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 300)
  set(script_tests ${names} PARENT_SCOPE)
endfunction()
