"""Links into NVIDIA's PTX manual."""

_MANUAL = "https://docs.nvidia.com/cuda/parallel-thread-execution/"


def manual_link(anchor: str) -> str:
    return f"{_MANUAL}#{anchor}"
