from importlib import metadata


def track_major():
    return int(metadata.version("zarr")[0])


def track_unknowable():
    assert metadata.version("zarr") != "3.0.0", "it crashes"
    return track_major()


def track_values():
    assert metadata.version("zarr") < "3.0.1", "the values are wrong"
    return 1


class Timed:
    params = ("full",)
    param_names = ("size",)
    number = 1
    repeat = 2
    warmup_time = 0

    def time_sum(self, size):
        sum(range(1000))
