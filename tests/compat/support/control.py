"""A client of the control socket, written from docs/reference/control.md."""

import json
import socket

from tests.support.net import PATIENCE, wait_for

CONTROL_SECTION = "control: {unix: {enabled: true, socket_path: control.sock}}"


class Control:
    """One connection to the mixer whose config is in `folder` and holds CONTROL_SECTION."""

    def __init__(self, folder):
        self._socket = socket.socket(socket.AF_UNIX)
        self._socket.settimeout(PATIENCE)
        self._socket.connect(str(folder / "control.sock"))
        self._lines = self._socket.makefile("rb")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._lines.close()
        self._socket.close()

    def read(self):
        """The next object, or None if the mixer has closed the connection."""
        line = self._lines.readline()
        return json.loads(line) if line else None

    def exchange(self, line):
        self._socket.sendall(line.encode() + b"\n")
        return self.read()

    def ask(self, method, **params):
        request = {"version": 1, "request_id": "a", "method": method}
        return self.exchange(json.dumps({**request, "params": params} if params else request))

    def report(self):
        return self.ask("mixer.stats")["result"]

    def rows(self, group):
        return {row["name"]: row for row in self.report()[group]}

    def wait_for_row(self, group, name, **wanted):
        """The row of this name, once its fields have the wanted values."""

        def found():
            row = self.rows(group).get(name)
            return row and all(row[key] == value for key, value in wanted.items()) and row

        return wait_for(found, lambda: f"{name} with {wanted} in {self.rows(group)}")
