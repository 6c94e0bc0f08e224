"""Where training runs: the device, its precision and memory, and the other processes."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
import torch

_NO_MEMORY = re.compile(
    "allocate memory|out of memory|not enough memory|bad_alloc|create a primitive"
)


def best() -> torch.device:
    """This process's own CUDA device if there is one, and otherwise the CPU."""
    if not torch.cuda.is_available():
        return torch.device("cpu")
    index, count = int(os.environ.get("LOCAL_RANK", 0)), torch.cuda.device_count()
    if index >= count:
        raise ValueError(f"there are more processes than the {count} GPUs; start one for each GPU")
    return torch.device("cuda", index)


def of(network: torch.nn.Module) -> torch.device:
    for weights in network.parameters():
        return weights.device
    raise ValueError(f"network is a {type(network).__name__} with no weights; give it some layers")


def check_memory(on_device: int, on_host: int, cure: str) -> None:
    """Refuse a run that cannot fit. The first two are the bytes that each process needs."""
    device, host = best(), psutil.virtual_memory().total
    if device.type == "cuda":
        needs = [
            (on_device, torch.cuda.get_device_properties(device).total_memory),
            (on_host, host),
        ]
    else:
        needs = [(on_device + on_host, host)]
    for needed, there in needs:
        if needed > there:
            raise ValueError(
                f"this run needs {needed // 10**9:,} GB of memory or more, and there are "
                f"{there // 10**9:,}; lower {cure}"
            )


@contextmanager
def memory_errors() -> Iterator[None]:
    """PyTorch reports a lack of memory as a RuntimeError."""
    try:
        yield
    except RuntimeError as error:
        if _NO_MEMORY.search(str(error)):
            raise MemoryError(str(error)) from error
        raise


def fast_dtype(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that the hardware computes in. An emulated one is slower than float32."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    features: dict = getattr(torch.cpu, "get_capabilities", dict)()  # Older releases lack it.
    native = features.get("avx512_bf16") or features.get("amx_bf16")
    return torch.bfloat16 if device.type == "cpu" and native else None


def rank_and_count() -> tuple[int, int]:
    """This process's place among those that train together, and their number."""
    if torch.distributed.is_available() and torch.distributed.is_initialized():
        return torch.distributed.get_rank(), torch.distributed.get_world_size()
    return 0, 1


def is_first() -> bool:
    """The first process speaks and writes for all."""
    return rank_and_count()[0] == 0


def wait_for_all() -> None:
    if rank_and_count()[1] > 1:
        torch.distributed.barrier()


@contextmanager
def joined() -> Iterator[torch.device]:
    """Join the other processes, if torchrun started several, and yield this one's device."""
    device = best()
    if int(os.environ.get("WORLD_SIZE", 1)) == 1 or torch.distributed.is_initialized():
        yield device
        return
    if device.type == "cuda":
        torch.cuda.set_device(device)
    nccl = device.type == "cuda" and torch.distributed.is_nccl_available()
    torch.distributed.init_process_group("nccl" if nccl else "gloo")
    try:
        yield device
    finally:
        torch.distributed.destroy_process_group()
