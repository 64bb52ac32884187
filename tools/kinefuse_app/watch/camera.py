"""One camera, on the same runner as `kinefuse run`, for as long as the service lasts."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import asdict, replace
from datetime import datetime
from functools import partial

from kinefuse.objects.events import Event
from kinefuse.runner.records import event_record
from kinefuse.runner.run import Run
from kinefuse.runner.skimming import Skimmer
from kinefuse.segmenter import Segmenter
from kinefuse_app.notify.mqtt import Mqtt
from kinefuse_app.notify.receivers import receivers
from kinefuse_app.notify.sink import Listener, NotifyingSink, notice
from kinefuse_app.notify.webhook import Webhook
from kinefuse_app.watch.recorder import EventLog, Recorder
from kinefuse_app.watch.retention import Retention
from kinefuse_app.watch.saving import save_zones
from kinefuse_app.watch.settings import CameraSettings, Settings
from kinefuse_app.web.feed import Feed
from kinefuse_app.web.history import Archive
from kinefuse_stream.address import public_name
from kinefuse_stream.errors import KinefuseError
from kinefuse_stream.network import LONGEST_RETRY, REFUSED, delays_after_refusal
from kinefuse_stream.reading.sources import open_source
from kinefuse_stream.writing.tape import Taped

log = logging.getLogger("kinefuse")


class Camera:
    def __init__(self, own: CameraSettings, settings: Settings, retention: Retention) -> None:
        self._own, self._folder, self._retention, self._stack = own, settings.folder, retention, ExitStack()
        self._log = self._stack.enter_context(closing(EventLog(settings.folder / own.name / "events.jsonl")))
        self.feed = Feed(
            own.name,
            own.shown,
            Segmenter(**asdict(own.options)),
            Archive(self._log.path, settings.folder),
            troubles=self._troubles,
            save=partial(save_zones, settings.path, own.name),
        )
        self._settings, self._is_down = settings, False
        self._receivers: list[Webhook | Mqtt] = []
        self._run: Run | None = None
        self._recorder: Recorder | None = None
        self._stopping = threading.Event()
        self.thread = threading.Thread(target=self._for_ever, name="camera", daemon=True)

    def stop(self) -> None:
        self._stopping.set()
        if self._run:
            self._run.interrupt()

    def _troubles(self) -> Iterator[str | None]:
        yield self._recorder.trouble if self._recorder else None
        yield self._log.outbox.trouble
        yield from (each.outbox.trouble for each in self._receivers)

    def _for_ever(self) -> None:
        settings, name, patient = self._settings, self._own.name, delays_after_refusal()
        with self._stack as stack:
            self._receivers = receivers(
                settings.webhook, settings.mqtt, name, lambda: self.feed.segmenter.zones.names, stack
            )
            self._listeners: list[Listener] = [self._log, *self._receivers, self.feed]
            while not self._stopping.is_set():
                cause = self._one_run()
                if not self._stopping.is_set():
                    self._report_down(cause)
                    self._stopping.wait(next(patient) if REFUSED in cause else LONGEST_RETRY)

    def _one_run(self) -> str:
        """Why it ended. Once it is open, a live source comes back by itself."""
        own = self._own
        try:
            source = Taped(open_source(own.source, own.reading))
            source.info = replace(source.info, name=own.shown)
            self._recorder = Recorder(self._folder, own.name, source.tape, self._retention)
            self.feed.renew_segmenter()
            sink = NotifyingSink(own.name, self._listeners, self._recorder)
            self._run = Run(
                source, self.feed.segmenter, lambda *_: [sink], skimmer=Skimmer(self.feed.is_viewed)
            )
            self.feed.stats = self._run.stats
            if self._stopping.is_set():
                self._run.interrupt()
            self._run.process(self._report_up)
        except KinefuseError as error:
            return str(error).replace(public_name(own.source), own.shown).removeprefix(f"{own.shown}: ")
        except Exception as error:  # whatever it is, it must not end the watch; its words could hold a secret
            return f"an unexpected {type(error).__name__}"
        return "the stream ended"

    def _report_down(self, cause: str) -> None:
        if not self._is_down:
            log.warning("%s: %s; retrying", self._own.name, cause)
            self._tell(Event("signal-lost", 0, 0, cause))
        self._is_down, self.feed.why_lost = True, cause

    def _report_up(self) -> None:
        if self._is_down:
            self._is_down = False
            log.warning("%s: signal restored", self._own.name)
            self._tell(Event("signal-restored", 0, 0))

    def _tell(self, event: Event) -> None:
        record = notice(event_record(event, self._own.shown, datetime.now().astimezone()), self._own.name)
        for listener in self._listeners:
            listener.event(record, None)
