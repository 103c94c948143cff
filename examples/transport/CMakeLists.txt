# A transport plug-in, built against an installed Sennit. It needs only the headers.
cmake_minimum_required(VERSION 3.25)
project(sennit_transport_example LANGUAGES C)

find_package(sennit REQUIRED)
add_library(sennit_transport_example MODULE example.c)
target_include_directories(sennit_transport_example PRIVATE $<TARGET_PROPERTY:sennit::sennit,INTERFACE_INCLUDE_DIRECTORIES>)
