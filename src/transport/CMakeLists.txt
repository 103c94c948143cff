sennit_part(transport SOURCES shm/arena.cc shm/neighbour.cc shm/segment.cc USES sennit_base)
