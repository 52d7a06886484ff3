"""How much more memory this process may take."""

from collections.abc import Iterator
from pathlib import Path

import psutil

MEMBERSHIP = Path("/proc/self/cgroup")
CGROUPS = Path("/sys/fs/cgroup")
# By a line's controller in MEMBERSHIP (none in cgroup v2): the files of the cap and of the
# usage, and the prefix of the counters in memory.stat that include child groups.
_CGROUP_FILES = {
    "": ("memory.max", "memory.current", ""),
    "memory": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
}


def free_bytes() -> int:
    """The least that the machine, `ulimit` and any container or batch job leave."""
    # psutil reports the host's memory, even inside a container.
    return max(0, min([psutil.virtual_memory().available, *_under_ulimit(), *_under_cgroups()]))


def _under_ulimit() -> Iterator[int]:
    if not psutil.LINUX:
        return
    process = psutil.Process()
    used = process.memory_info()
    for limit, taken in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
        if (cap := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
            yield cap - taken


def _under_cgroups() -> Iterator[int]:
    for line in _text(MEMBERSHIP).splitlines():
        _, controller, path = line.split(":", 2)
        if controller in _CGROUP_FILES:
            # A cap on any parent binds too, and a container sees its own group as the root.
            group = Path(path.lstrip("/"))
            for folder in (group, *group.parents):
                yield from _under_cgroup(CGROUPS / controller / folder, *_CGROUP_FILES[controller])


def _under_cgroup(folder: Path, cap_file: str, usage_file: str, prefix: str) -> Iterator[int]:
    if (cap := _text(folder / cap_file)).isdecimal():  # With no cap it is "max", or absent.
        counters = dict(line.split() for line in _text(folder / "memory.stat").splitlines())
        # Cached files count as usage, but the kernel drops them when memory is needed.
        cached = sum(int(counters.get(f"{prefix}{age}_file", 0)) for age in ("active", "inactive"))
        yield int(cap) - int(_text(folder / usage_file) or 0) + cached


def _text(path: Path) -> str:
    """Which of these files exist, and may be read, depends on the system."""
    try:
        return path.read_text().strip()
    except OSError:
        return ""
