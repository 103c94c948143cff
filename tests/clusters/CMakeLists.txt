# These test how jobs start, on code that tests/network runs under the sanitizers.
if(SENNIT_SANITIZE)
  return()
endif()

sennit_script_tests(Slurm ${CMAKE_CURRENT_SOURCE_DIR}/slurm_test.sh)

find_package(yaml-cpp QUIET)
if(NOT yaml-cpp_FOUND)
  add_test(NAME Kubernetes.HasItsYamlParser
           COMMAND sh -c "echo 'yaml-cpp was not found'; [ \"$CI\" = true ] && exit 1; exit 77")
  set_tests_properties(Kubernetes.HasItsYamlParser PROPERTIES SKIP_RETURN_CODE 77)
  return()
endif()
sennit_test(kubernetes_test SOURCES kubernetes_test.cc manifest.cc USES sennit_test_cluster yaml-cpp)
add_dependencies(kubernetes_test sennit_command)
target_compile_definitions(kubernetes_test PRIVATE
  MANIFEST="${PROJECT_SOURCE_DIR}/examples/kubernetes-job.yaml"
  COMMAND_FOLDER="$<TARGET_FILE_DIR:sennit_command>")
