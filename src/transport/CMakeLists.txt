sennit_part(transport
  SOURCES cuda/module.cc cuda/paths.cc shm/arena.cc shm/neighbour.cc shm/segment.cc
  USES sennit_base ${CMAKE_DL_LIBS})
