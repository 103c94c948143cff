sennit_part(detect SOURCES cpus.cc cpus_only.cc order.cc placement.cc sysfs.cc USES sennit_topology)
