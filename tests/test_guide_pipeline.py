"""The commands of the guide for someone with a slow pipeline."""

import guides

GUIDE = "guide-pipeline.md"


def test_the_guide_finds_the_release_that_slowed_a_script(user):
    (user.folder / "job.py").write_text(guides.blocks(GUIDE, "python")[0])
    (user.folder / "environment.yml").write_text(guides.blocks(GUIDE, "yaml")[0])
    compared, blamed, profiled = (guides.run(user, block).stdout for block in guides.blocks(GUIDE))
    assert "job.time_script('50')" in compared and "more calls" in compared
    assert "zarr 2.18.4 -> 3.0.0" in blamed and "--script 'job.py 50'" in blamed
    assert "flame graph:" in profiled
    left = {path.name for path in user.folder.iterdir()}
    assert left == {"job.py", "environment.yml", "rain.zarr", "chunkmark-results"}
