"""What could not be read, in words."""

from collections.abc import Mapping

from kinefuse_app.grouping import grouped
from kinefuse_app.scan.findings import Findings
from kinefuse_app.scan.recordings import Recording


def problems_in(findings: Mapping[Recording, Findings]) -> list[tuple[str, str]]:
    """Each file's name, and its trouble."""
    problems = []
    for recording, found in findings.items():
        holes = [
            (recording.file_at(event.start), event) for event in found.events if event.type == "unreadable"
        ]
        for own in grouped(holes, lambda hole: hole[0].source):
            file, events = own[0][0], [event for _, event in own]
            lost = sum(event.end - event.start for event in events)
            whole = (
                max(file.end, events[-1].end, found.reached if len(recording.files) == 1 else 0) - file.offset
            )
            damage = [f"{lost:.2f} s of {whole:.2f} s could not be read"] * bool(lost)
            problems.append(
                (file.source.name, "; ".join(damage + sorted({str(event.reason) for event in events})))
            )
    return problems
