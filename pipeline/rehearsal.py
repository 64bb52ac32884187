"""Loads or compiles a method's kernels before they are needed."""

from dataclasses import replace

from kinefuse.pipeline.methods.head_start import run_later_stages
from kinefuse.pipeline.result import Result
from kinefuse.pipeline.scenes import demo_scene
from kinefuse.pipeline.segmenter import Segmenter


def rehearse(method: str, window: int | str = "auto") -> Result:
    scene = replace(demo_scene((640, 360)), fps=10, props=0)
    segmenter = Segmenter(method=method, window=window)
    results = [segmenter.update(scene.frame(index)[0]) for index in range(4)]
    if method == "auto":
        run_later_stages()  # for those that so short a scene does not reach
    return results[-1]
