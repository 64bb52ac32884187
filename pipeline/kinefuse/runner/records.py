"""Results and events as the records that files and the browser view carry."""

from datetime import datetime
from typing import Any

import numpy as np
from pycocotools import mask as coco

from kinefuse.arrays import Array, Labels
from kinefuse.kernels.compiled import kernel
from kinefuse.objects.events import Event
from kinefuse.objects.observation import Object
from kinefuse.result import Result
from kinefuse_stream.writing.records import Record


def event_record(event: Event, source: str, clock: datetime | None = None) -> Record:
    record = {
        "type": event.type,
        "source": source,
        "start": round(event.start, 3),
        "end": round(event.end, 3),
    }
    optional = {
        "clock": clock and clock.isoformat(timespec="milliseconds"),
        "reason": event.reason,
        "zones": list(event.zones) if event.box else None,
        "box": event.box and [round(part, 3) for part in event.box],
        "confidence": event.confidence and round(event.confidence, 2),
        "line": event.line,
        "id": event.id,
        "direction": event.direction,
    }
    return record | {key: value for key, value in optional.items() if value is not None}


def objects_record(result: Result) -> Record:
    objects = [
        {
            "id": found.id,
            "label": found.label,
            "box": found.box,
            "area": found.area,
            "velocity": [round(part, 2) for part in found.velocity],
            "confidence": round(found.confidence, 2),
            "mask": run_lengths(result.labels, found),
        }
        for found in result.objects
    ]
    return {"frame": result.index, "time": result.time, "objects": objects}


def run_lengths(labels: Labels, found: Object) -> dict[str, Any]:
    """COCO RLE, from the object's box alone; pycocotools' encoder would walk the whole frame."""
    size = list(labels.shape)
    runs: Any = {"size": size, "counts": _runs(labels, found.label, found.box).tolist()}
    packed: Any = coco.frPyObjects(runs, *size)
    return {"size": size, "counts": packed["counts"].decode()}


@kernel
def _runs(labels: Labels, label: int, box: tuple[int, ...]) -> Array:
    """Down each column in turn: so many other pixels, so many of the label, and so on."""
    left, top, width, height = box
    runs, count, end = np.empty(width * (height + 1) + 2, np.int64), 0, 0  # `end` is that of the last run
    for x in range(left, left + width):
        for y in range(top, top + height):
            if labels[y, x] == label:
                place = x * len(labels) + y
                if place > end or not count:
                    runs[count], runs[count + 1], count = place - end, 0, count + 2
                runs[count - 1] += 1
                end = place + 1
    runs[count] = labels.size - end
    return runs[: count + (end < labels.size)]
