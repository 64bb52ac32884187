"""Finished chunks, kept beside the outputs until the job is done."""

import hashlib
import json
import os
import shutil
from dataclasses import asdict
from pathlib import Path

from kinefuse.options import FIELDS, Options
from kinefuse_app.scan.findings import Findings
from kinefuse_stream.address import Kind, kind_of
from kinefuse_stream.errors import OutputError
from kinefuse_stream.reading.pictures import picture_paths
from kinefuse_stream.writing.targets import writing_to

FORMAT = 2  # it is in each chunk's name, so what an older one stored is scanned again
_LATER = ("hold", "line")


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, default=str, sort_keys=True).encode()).hexdigest()[:24]


def fingerprint(address: str) -> str:
    """Changes when the file does. What cannot be checked, such as a URL, never has the same one twice."""
    try:
        paths = picture_paths(address) if kind_of(address) is Kind.PICTURES else [Path(address)]
        stats = [path.stat() for path in paths]
    except OSError:  # which a SourceError is
        return os.urandom(12).hex()
    return digest(address, [(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats])


def settings_digest(options: Options, fps: float | None) -> str:
    """Options that came after format 1 count only when they are set, so that a job keeps its name.

    By that name a scan left unfinished by an older release is known, and may replace its own outputs.
    """
    chosen = {
        name: value
        for name, value in asdict(options).items()
        if name not in _LATER or value != FIELDS[name].default
    }
    return digest(chosen, fps, list(map(fingerprint, options.zone_pictures())))


def _file_name(key: str) -> str:
    return f"{FORMAT}-{key}.json"


class Checkpoint:
    """A folder with `job.json`, and a JSON file for each chunk, named after all that decides its findings."""

    def __init__(self, folder: Path, job: str) -> None:
        self._folder, self._job = folder, job
        try:
            header = json.loads((folder / "job.json").read_bytes())
        except OSError, ValueError:
            header = {"format": FORMAT}
        if header["format"] > FORMAT:
            raise OutputError(f"{folder} was left by a newer kinefuse; upgrade, or delete it to start afresh")
        self.resuming: bool = header.get("job") == job

    def begin(self) -> None:
        with writing_to(self._folder):
            self._folder.mkdir(parents=True, exist_ok=True)
        self._write("job.json", json.dumps({"format": FORMAT, "job": self._job}))

    def load(self, key: str) -> Findings | None:
        try:
            return Findings.from_json((self._folder / _file_name(key)).read_text("utf-8"))
        except OSError, ValueError:  # a power cut can leave a file empty
            return None

    def save(self, key: str, found: Findings) -> None:
        self._write(_file_name(key), found.to_json())

    def remove(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _write(self, name: str, text: str) -> None:
        partial = self._folder / "partial"
        with writing_to(self._folder):
            partial.write_text(text, "utf-8")
            partial.replace(self._folder / name)
