"""Loads or compiles a method's kernels before they are needed."""

from dataclasses import replace

from kinefuse.pipeline.result import Result
from kinefuse.pipeline.scenes import demo_scene
from kinefuse.pipeline.segmenter import Segmenter


def rehearse(method: str, window: int | str = "auto") -> Result:
    scene = replace(demo_scene((640, 360)), fps=10, props=0)
    segmenter = Segmenter(method=method, window=window)
    return [segmenter.update(scene.frame(index)[0]) for index in range(4)][-1]
