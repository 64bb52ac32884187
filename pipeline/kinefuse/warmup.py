"""Loads or compiles a method's kernels before they are needed."""

from dataclasses import replace

from kinefuse.methods.precompile import run_later_stages
from kinefuse.result import Result
from kinefuse.segmenter import Segmenter
from kinefuse.synthetic import demo_scene


def warm_up(method: str, window: int | str = "auto") -> Result:
    scene = replace(demo_scene((640, 360)), fps=10, props=0)
    segmenter = Segmenter(method=method, window=window)
    results = [segmenter.update(scene.frame(index)[0]) for index in range(4)]
    if method == "auto":
        run_later_stages()  # for those that so short a scene does not reach
    return results[-1]
