"""The network, its loss, and its export for OpenCV."""

import io
import warnings
from typing import Self

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from kinefuse.motion.measurements import CHANNELS

SLACK = 4.0  # pixels that are added to both sides of the overlap, so that an empty frame has one
CROSS_ENTROPY, STRAY, MISSED = 3.0, 0.05, 0.1  # their weights against the overlap
PATCH = 8  # pixels; the side of the cells in which movers are counted


class Convolution(nn.Module):  # type: ignore[misc]
    """With its kernel stored as a matrix, which is what the Muon optimiser takes."""

    def __init__(
        self, given: int, made: int, side: int = 3, stride: int = 1, dilation: int = 1, gain: float = 1
    ):
        super().__init__()
        inputs = given * side * side
        self.weight = nn.Parameter(torch.randn(made, inputs) * gain * (2 / inputs) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(made))
        self._shape, self._steps = (made, given, side, side), (stride, dilation * ((side - 1) // 2), dilation)

    def forward(self, planes: Tensor) -> Tensor:
        return functional.conv2d(planes, self.weight.view(self._shape), self.bias, *self._steps)


class UNet(nn.Module):  # type: ignore[misc]
    """Four levels. Most weights are in the small ones, where they cost least time."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.skip = Convolution(CHANNELS, 24, 1, gain=0.7), Convolution(24, 16, 1)
        self.down = nn.ModuleList(Convolution(a, b, stride=2) for a, b in ((24, 32), (32, 48), (48, 64)))
        self.middle = Convolution(48, 48, gain=0.5)
        self.bottom = nn.ModuleList(Convolution(64, 64, dilation=reach, gain=0.5) for reach in (1, 2, 3))
        self.up = nn.ModuleList(Convolution(a, b, 1, gain=0.5) for a, b in ((64, 48), (48, 32), (32, 16)))
        self.merge = nn.ModuleList(Convolution(width, width, gain=0.7) for width in (48, 32, 16))
        self.head = Convolution(16, 4, 1, gain=0.1)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, measurements: Tensor) -> Tensor:
        whole = self.stem(measurements).relu()
        half = self.down[0](whole).relu()
        quarter = self.down[1](half).relu()
        quarter = (quarter + self.middle(quarter)).relu()
        planes = self.down[2](quarter).relu()
        for layer in self.bottom:
            planes = (planes + layer(planes)).relu()
        for skip, up, merge in zip((quarter, half, self.skip(whole)), self.up, self.merge, strict=True):
            planes = merge(skip + functional.interpolate(up(planes), scale_factor=2.0)).relu()
        odds: Tensor = self.head(planes)
        return odds

    @classmethod
    def from_onnx(cls, content: bytes) -> Self:
        """The export keeps the names of the biases alone, so a kernel is known by the bias beside it."""
        network, graph = cls(), onnx.load_from_string(content).graph
        stored = {each.name: torch.tensor(onnx.numpy_helper.to_array(each)) for each in graph.initializer}
        state = dict[str, Tensor]()
        for _, kernel, bias in (node.input for node in graph.node if node.op_type == "Conv"):
            state |= {bias: stored[bias], bias.replace("bias", "weight"): stored[kernel].flatten(1)}
        network.load_state_dict(state)
        return network

    def to_onnx(self) -> bytes:
        file, sides = io.BytesIO(), {"measurements": {2: "height", 3: "width"}}
        with warnings.catch_warnings(action="ignore"):  # about the exporter that needs no further package
            example = (torch.zeros(1, CHANNELS, 64, 64, device=self.head.bias.device),)
            torch.onnx.export(
                self, example, file, input_names=[*sides], dynamic_axes=sides, opset_version=13, dynamo=False
            )
        return file.getvalue()


def loss_of(quarters: Tensor, truths: Tensor) -> Tensor:
    """Cross-entropy, and three terms for each frame.

    Under the soft Jaccard loss a small mover counts as much as a large one. But it hardly minds a speck
    beside a mover, nor how large a false object is in an empty frame, so what lies far from any mover costs
    extra. And it has no slope where a mover is missed altogether, so every place that has one costs too.
    """
    odds = functional.pixel_shuffle(quarters.float(), 2)[:, 0]
    moving, judged = truths[..., 0] / 255, 1 - truths[..., 1] / 255
    entropy = functional.binary_cross_entropy_with_logits(odds, moving, judged)
    found, true = odds.sigmoid() * judged, (moving > 0.4) * judged
    shared, total = (found * true).sum((1, 2)), (found + true).sum((1, 2))
    far = functional.max_pool2d(functional.avg_pool2d(moving, 4), 3, 1, 1) == 0
    stray = 16 * (functional.avg_pool2d(found, 4) * far).sum((1, 2))
    jaccard = (shared + SLACK) / (total - shared + SLACK)
    around = functional.avg_pool2d(functional.avg_pool2d(true, PATCH), 3, 1, 1) * (3 * PATCH) ** 2
    shares = functional.avg_pool2d(true * functional.softplus(-odds), PATCH) * PATCH**2 / (around + 1)
    places = (functional.avg_pool2d(true, PATCH) * PATCH**2 / (around + 1)).sum((1, 2))
    missed = shares.sum((1, 2)) / places.clamp(min=1)
    frames = 1 - jaccard + STRAY * torch.log1p(stray / (2 * SLACK)) + MISSED * missed
    return CROSS_ENTROPY * entropy + frames.mean()
