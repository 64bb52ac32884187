"""A POST for each event."""

import base64
import json
import logging
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import quote

from kinefuse_app.notify.addresses import Address
from kinefuse_app.notify.outbox import Outbox
from kinefuse_app.notify.sink import Listener
from kinefuse_stream.writing.records import Record

TIMEOUT = 30.0  # seconds; after that a receiver that was only slow gets the event twice
_FOR_EVER = (400, 413, 415, 422)  # statuses that blame the message, which would hold up all behind it


class Webhook(Listener):
    def __init__(self, address: Address) -> None:
        self._address, self._headers = address, {"Content-Type": "application/json"}
        if address.user:
            login = base64.b64encode(f"{address.user}:{address.password or ''}".encode()).decode()
            self._headers["Authorization"] = f"Basic {login}"
        self.outbox = Outbox(f"the webhook at {address}", self._post)

    def event(self, record: Record, snapshot: bytes | None) -> None:
        self.outbox.put(record)

    def close(self) -> None:
        self.outbox.close()

    def _post(self, record: Record) -> None:
        host, port, is_secure, path, *_ = self._address
        try:
            with closing(
                (HTTPSConnection if is_secure else HTTPConnection)(host, port, timeout=TIMEOUT)
            ) as link:
                link.request("POST", quote(path, safe="/%?&=:@+,;~!$'()*"), json.dumps(record), self._headers)
                status = link.getresponse().status
        except HTTPException, UnicodeError:
            raise ConnectionError("its answer is not HTTP") from None
        if status in _FOR_EVER:
            logging.getLogger("kinefuse").warning("the webhook refused an event, with status %d", status)
        elif status >= 300:
            raise ConnectionError(f"it answers with status {status}")
