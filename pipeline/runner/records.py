"""Results and events as the records that files and the browser view carry."""

from datetime import datetime
from typing import Any

import numpy as np
from pycocotools import mask as coco

from kinefuse.pipeline.arrays import Labels
from kinefuse.pipeline.objects.events import Event
from kinefuse.pipeline.result import Object, Result
from kinefuse.stream.writing.records import Record


def event_record(event: Event, source: str, clock: datetime | None = None) -> Record:
    record = {
        "type": event.type,
        "source": source,
        "start": round(event.start, 3),
        "end": round(event.end, 3),
    }
    optional = {"clock": clock and clock.isoformat(timespec="milliseconds"), "reason": event.reason}
    return record | {key: value for key, value in optional.items() if value}


def objects_record(result: Result) -> Record:
    objects = [
        {
            "id": found.id,
            "label": found.label,
            "box": found.box,
            "area": found.area,
            "velocity": [round(part, 2) for part in found.velocity],
            "mask": run_lengths(result.labels, found),
        }
        for found in result.objects
    ]
    return {"frame": result.index, "time": result.time, "objects": objects}


def run_lengths(labels: Labels, found: Object) -> dict[str, Any]:
    """COCO RLE, from the object's box alone; pycocotools' encoder would walk the whole frame."""
    x, y, width, height = found.box
    columns = np.zeros((width, height + 2), bool)
    columns[:, 1:-1] = (labels[y : y + height, x : x + width] == found.label).T
    column, row = np.divmod(np.flatnonzero(columns[:, 1:] != columns[:, :-1]), height + 1)
    turns, counts = np.unique((x + column) * len(labels) + y + row, return_counts=True)
    turns = turns[(counts == 1) & (turns < labels.size)]  # a run may carry on into the next column
    size = list(labels.shape)
    runs: Any = {"size": size, "counts": np.diff(turns, prepend=0, append=labels.size).tolist()}
    packed: Any = coco.frPyObjects(runs, *size)
    return {"size": size, "counts": packed["counts"].decode()}
