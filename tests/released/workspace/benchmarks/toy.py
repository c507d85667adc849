"""A count, a timing, a skip and a failure, which differ between zarr 2 and zarr 3."""

from importlib import metadata

MAJOR = int(metadata.version("zarr")[0])


def track_major():
    return MAJOR


track_major.version = "1"
track_major.unit = "requests"


def track_broken():
    if MAJOR == 3:
        raise ValueError('a "quoted" reason, with a comma')
    return 0


track_broken.version = "1"


class Sum:
    version = "1"
    params = (("small",), ("old", "new one"))
    param_names = ("size", "kind")
    skip_params = (("small", "new one"),) if MAJOR == 2 else ()
    number = 1
    repeat = 3
    warmup_time = 0

    def time_sum(self, size, kind):
        sum(range(1000))
