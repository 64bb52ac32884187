"""A real MQTT broker and a webhook, each of which can go away and come back."""

import json
import socket
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from helpers import program, until
from paho.mqtt.client import CallbackAPIVersion, Client

from bench.rtsp import free_port

BROKER_PASSWORD = "p@ss/w#rd"


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Broker:
    """Mosquitto, which forgets everything when it is killed. `heard` is what a subscriber has been sent."""

    def __init__(self):
        self.port, self.heard, self._client = free_port(), [], None
        subprocess.run(
            [program("mosquitto_passwd"), "-c", "-b", "passwords", "owner", BROKER_PASSWORD], check=True
        )
        Path("mosquitto.conf").write_text(
            f"listener {self.port} 127.0.0.1\npassword_file passwords\nuser root\n"
        )

    def start(self):
        self._process = subprocess.Popen(
            [program("mosquitto"), "-c", "mosquitto.conf"], stderr=subprocess.DEVNULL
        )
        until(lambda: listens(self.port))
        client, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
        client.username_pw_set("owner", BROKER_PASSWORD)
        client.on_message = lambda _, __, message: self.heard.append((message.topic, message.payload))
        client.on_subscribe = lambda *_: subscribed.set()
        client.connect("127.0.0.1", self.port)
        client.subscribe("#", qos=1)
        client.loop_start()
        self._client = client
        assert subscribed.wait(60)

    def kill(self):
        self._client.disconnect()
        self._process.kill()
        self._process.wait()

    def on(self, topic):
        return [payload for heard, payload in self.heard if heard == topic]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()


class Hook:
    def __init__(self):
        self.port, self.heard = free_port(), []
        self.url = f"http://127.0.0.1:{self.port}/api/webhook/hush-hush"

    def __enter__(self):
        heard = self.heard

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                heard.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
                self.send_response(200)
                self.end_headers()

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()
