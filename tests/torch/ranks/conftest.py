import datetime

import pytest
import torch.distributed as dist


@pytest.fixture(scope="session", autouse=True)
def world():
    dist.init_process_group("sennit", timeout=datetime.timedelta(seconds=200))
    yield
    dist.destroy_process_group()


@pytest.fixture(scope="session")
def gloo(world):
    return dist.new_group(backend="gloo")


@pytest.fixture
def rank():
    return dist.get_rank()


@pytest.fixture
def size():
    return dist.get_world_size()
