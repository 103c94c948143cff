add_library(sennit_reference STATIC narrow_float.cc reference.cc)
target_include_directories(sennit_reference PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(sennit_reference PUBLIC sennit_headers)
