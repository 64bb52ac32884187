"""One camera on an MQTT broker, as Home Assistant's discovery expects it."""

import json
import re
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from kinefuse.result import Result
from kinefuse.version import __version__
from kinefuse_app.notify.addresses import Address
from kinefuse_app.notify.outbox import Outbox
from kinefuse_app.notify.sink import Listener
from kinefuse_stream.reading.frames import Frame
from kinefuse_stream.writing.records import Record

KEEPALIVE = 15  # seconds; after half as much again, the broker says that the camera is offline
_RECONNECT_WITHIN = 2  # seconds


class _Message(NamedTuple):
    topic: str
    payload: str | None  # None stands for the latest snapshot, so that a backlog holds only one
    retained: bool = True


def slug(name: str) -> str:
    """What a topic and an entity's id may hold. Names that differ stay different."""
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return (
        name if plain == name else f"{plain.strip('_')}_{zlib.crc32(name.encode(errors='replace')) >> 16:04x}"
    )


class Mqtt(Listener):
    """Each camera has its own connection, and so its own last will."""

    def __init__(self, address: Address, camera: str, zones: Callable[[], Sequence[str]]) -> None:
        self._camera, self._zones, self._id = camera, zones, f"kinefuse_{slug(camera)}"
        self._root, self._snapshot, self._why_not = f"kinefuse/{slug(camera)}", b"", "cannot connect"
        self._said: dict[str, str] = {}  # by topic, as it was put in the outbox
        self._delivered: dict[str, str | bytes] = {}  # for a broker that has forgotten
        self._announced: Sequence[str] | None = None
        client = self._client = Client(CallbackAPIVersion.VERSION2)
        client.username_pw_set(address.user, address.password)
        if address.is_secure:
            client.tls_set()
        client.will_set(f"{self._root}/availability", "offline", qos=1, retain=True)
        client.reconnect_delay_set(1, _RECONNECT_WITHIN)
        client.on_connect, client.on_message = self._on_connect, self._on_own_config
        self.outbox = Outbox(f"the MQTT broker at {address}", self._publish)
        self._announce()
        self._say("motion", "OFF")
        self._say("availability", "offline")
        client.connect_async(address.host, address.port, KEEPALIVE)
        client.loop_start()

    def frame(self, frame: Frame, result: Result) -> None:
        if self.outbox.is_empty:  # a long backlog loses its oldest messages, and those may still hold
            for topic, payload in self._said.items():
                if self._delivered.get(topic) != payload:
                    self.outbox.put(_Message(topic, payload))
        self._announce()
        self._say("availability", "online")
        self._say_zones(result.zones_in_motion)

    def event(self, record: Record, snapshot: bytes | None) -> None:
        if snapshot:  # first, so that what the motion sets off finds the right picture
            self._snapshot = snapshot
            self.outbox.put(_Message(f"{self._root}/snapshot", None))
        if record["type"] == "motion-start":
            self._say("motion", "ON")
            self._say_zones(record.get("zones", ()))
        elif record["type"] == "motion":
            self._say("motion", "OFF")
            self._say_zones(())
        elif record["type"] == "signal-lost":
            self._say("availability", "offline")
        self.outbox.put(_Message(f"{self._root}/event", json.dumps(record), retained=False))

    def close(self) -> None:
        self._say("availability", "offline")
        self.outbox.close()
        self._client.disconnect()

    def _say_zones(self, in_motion: Sequence[str]) -> None:
        for zone in self._announced or ():
            self._say(f"zones/{slug(zone)}", "ON" if zone in in_motion else "OFF")

    def _say(self, subtopic: str, payload: str) -> None:
        self._put_if_new(f"{self._root}/{subtopic}", payload)

    def _put_if_new(self, topic: str, payload: str) -> None:
        if self._said.get(topic) != payload:
            self._said[topic] = payload
            self.outbox.put(_Message(topic, payload))

    def _announce(self) -> None:
        if (zones := self._zones()) == self._announced:
            return
        self._announced, configs = zones, dict(self._configs(zones))
        for topic in [topic for topic in self._said if topic.endswith("/config")] + list(configs):
            self._put_if_new(topic, configs.get(topic, ""))  # an empty one removes the entity
        self._say_zones(())

    def _configs(self, zones: Sequence[str]) -> Iterator[tuple[str, str]]:
        def sensor(subtopic: str) -> dict[str, str]:
            return {"state_topic": f"{self._root}/{subtopic}", "device_class": "motion"}

        entities = [
            ("binary_sensor", "motion", "Motion", sensor("motion")),
            (
                "image",
                "snapshot",
                "Snapshot",
                {"image_topic": f"{self._root}/snapshot", "content_type": "image/jpeg"},
            ),
            *(("binary_sensor", f"zone_{slug(zone)}", zone, sensor(f"zones/{slug(zone)}")) for zone in zones),
        ]
        common = {
            "availability_topic": f"{self._root}/availability",
            "device": {
                "identifiers": [self._id],
                "name": self._camera,
                "manufacturer": "kinefuse",
                "sw_version": __version__,
            },
        }
        for platform, key, name, own in entities:
            config = {"name": name, "unique_id": f"{self._id}_{key}", **own, **common}
            yield f"homeassistant/{platform}/{self._id}/{key}/config", json.dumps(config)

    def _publish(self, message: _Message) -> None:
        if not self._client.is_connected():
            raise ConnectionError(self._why_not)
        payload = self._snapshot if message.payload is None else message.payload
        if message.retained:
            self._delivered[message.topic] = payload
        sent = self._client.publish(message.topic, payload, qos=1, retain=message.retained)
        if not sent.rc:  # the client keeps it in any case, and sends it again after a lost connection
            sent.wait_for_publish(2 * KEEPALIVE)

    def _on_connect(self, client: Client, _: Any, __: Any, outcome: ReasonCode, ___: Any) -> None:
        self._why_not = f"it refuses us ({outcome})" if outcome.is_failure else "cannot connect"
        if not outcome.is_failure:
            for topic, payload in list(self._delivered.items()):
                client.publish(topic, payload, qos=1, retain=True)
            client.subscribe(f"homeassistant/binary_sensor/{self._id}/+/config")

    def _on_own_config(self, client: Client, _: Any, message: MQTTMessage) -> None:
        """That of a zone which was deleted while we were not running."""
        if message.retain and message.topic not in self._said:
            client.publish(message.topic, "", qos=1, retain=True)
