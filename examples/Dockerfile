# An image with Sennit's libraries, headers and command. From the repository's root:
#
#   docker build -f examples/Dockerfile -t sennit .
#   docker run --rm --gpus all sennit

FROM debian:12-slim AS build
WORKDIR /src
COPY . .
RUN ./dev package

FROM debian:12-slim
COPY --from=build /src/build/packages/*.deb /tmp/
# Beside Sennit: hwloc for the topology, verbs for InfiniBand and RoCE, and PMIx for launchers. All are optional.
RUN apt-get update \
 && apt-get install -y --no-install-recommends /tmp/sennit_*.deb libhwloc15 libibverbs1 ibverbs-providers libpmix2 \
 && rm -rf /tmp/sennit_*.deb /var/lib/apt/lists/*
# The package has the CUDA runtime. NVIDIA's container toolkit adds the driver and NVML.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
USER 65534
CMD ["sennit", "bench", "all_reduce"]
