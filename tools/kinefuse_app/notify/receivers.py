"""The receivers that were asked for."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing

from kinefuse_app.notify.addresses import Address
from kinefuse_app.notify.mqtt import Mqtt
from kinefuse_app.notify.webhook import Webhook


def receivers(
    webhook: Address | None,
    mqtt: Address | None,
    camera: str,
    zones: Callable[[], Sequence[str]],
    stack: ExitStack,
) -> list[Webhook | Mqtt]:
    """They are closed with the `stack`."""
    opened: list[Webhook | Mqtt] = [Webhook(webhook)] if webhook else []
    opened += [Mqtt(mqtt, camera, zones)] if mqtt else []
    return [stack.enter_context(closing(each)) for each in opened]
