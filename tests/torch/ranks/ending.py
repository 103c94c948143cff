"""A script for two ranks that never imports Sennit. It makes the world twice, and then rank 1 dies."""

import os
import sys

import torch
import torch.distributed as dist

rank = int(sys.argv[2])
store = dist.FileStore(sys.argv[1], 2)
dist.init_process_group("sennit", store=store, rank=rank, world_size=2)
dist.barrier()
dist.destroy_process_group()
dist.init_process_group("cpu:sennit", store=store, rank=rank, world_size=2)
tensor = torch.ones(1)
dist.all_reduce(tensor)
print("sum", tensor.item(), flush=True)
if rank == 1:
    dist.recv(tensor, 0)
    os._exit(9)

try:
    dist.isend(tensor, 1)
    dist.barrier()
except dist.DistBackendError as error:
    print(error)
# Neither a pending receive nor its callback may hold up the exit.
dist.group.WORLD.recv([tensor], 0, 0).get_future().then(lambda _: None)
