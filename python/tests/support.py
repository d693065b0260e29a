"""Servers, commands by hand, and programs in processes of their own."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from ruamel.yaml import YAML

from keyplan_runtime.testing import Server

TESTS = Path(__file__).parent
ROOT = TESTS.parent.parent
BUILT = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")) / "debug"
KEYPLAN = os.environ.get("KEYPLAN", BUILT / "keyplan")
ENVIRONMENT = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
# Only a test that fails waits this long.
PATIENCE = 60


def read_yaml(path):
    return YAML(typ="safe", pure=True).load(ROOT / path)


def eventually(what, holds):
    deadline = time.monotonic() + PATIENCE
    while not (result := holds()):
        assert time.monotonic() < deadline, f"it never happened that {what}"
        time.sleep(0.01)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def start(*words, **options):
    """Starts Python, with the tests' modules on its path and pipes for its text."""
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    options = {"env": ENVIRONMENT, "text": True, **pipes, **options}
    return subprocess.Popen([sys.executable, *map(str, words)], **options)


def output_of(*words, **options):
    """Runs Python, which must succeed."""
    with start(*words, **options) as process:
        try:
            output, errors = process.communicate(timeout=3 * PATIENCE)
        finally:
            process.kill()
    assert process.returncode == 0, output + errors
    return output


class Refusal(Exception):
    pass


class Raw:
    """A connection for commands by hand."""

    def __init__(self, port):
        self._socket = socket.create_connection(("127.0.0.1", port), PATIENCE)
        self._replies = self._socket.makefile("rb")

    def __call__(self, *words):
        self.send(words)
        return self.read()

    def send(self, *commands):
        data = bytearray()
        for words in commands:
            data += b"*%d\r\n" % len(words)
            for word in words:
                word = word if isinstance(word, bytes) else str(word).encode()
                data += b"$%d\r\n%s\r\n" % (len(word), word)
        self._socket.sendall(data)

    def pipeline(self, commands):
        self.send(*commands)
        return [self.read() for _ in commands]

    def read(self):
        line = self._replies.readline()
        kind, rest = line[:1], line[1:-2]
        if kind == b"-":
            raise Refusal(rest.decode())
        if kind == b"+":
            return rest
        if kind == b":":
            return int(rest)
        if int(rest) < 0:
            return None
        if kind == b"$":
            return self._replies.read(int(rest) + 2)[:-2]
        return [self.read() for _ in range(int(rest))]

    def close(self):
        self._replies.close()
        self._socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def command(server, *words):
    with Raw(server.port) as raw:
        return raw(*words)


class Cluster:
    """Three primaries."""

    def __init__(self):
        self.nodes = [Server("cluster-enabled yes") for _ in range(3)]
        self.urls = [node.url for node in self.nodes]
        for node, slots in zip(self.nodes, [(0, 5000), (5001, 11000), (11001, 16383)], strict=True):
            command(node, "CLUSTER", "ADDSLOTSRANGE", *slots)
            command(node, "CLUSTER", "MEET", "127.0.0.1", self.nodes[0].port)
        eventually("the cluster is up", self._is_up)

    def _is_up(self):
        return all(b"cluster_state:ok" in command(node, "CLUSTER", "INFO") for node in self.nodes)

    def command(self, *words):
        if words[0] in ("FLUSHALL", "SCRIPT"):
            return [command(node, *words) for node in self.nodes].pop()
        try:
            return command(self.nodes[0], *words)
        except Refusal as refusal:
            (owner,) = (node for node in self.nodes if str(refusal).endswith(f":{node.port}"))
            return command(owner, *words)

    def stop(self):
        for node in self.nodes:
            node.stop()


class Sentinel:
    """A primary with a replica, which one Sentinel watches as `main`."""

    def __init__(self):
        self.primary = Server("repl-diskless-sync-delay 0")
        self.replica = Server(f"replicaof 127.0.0.1 {self.primary.port}")
        eventually("they are linked", lambda: b"link_status:up" in command(self.replica, "INFO"))
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}"
        self._folder = tempfile.TemporaryDirectory()
        config = Path(self._folder.name, "sentinel.conf")
        config.write_text(
            f"port {self.port}\nbind 127.0.0.1\n"
            f"sentinel monitor main 127.0.0.1 {self.primary.port} 1\n"
        )
        program = os.environ.get("KEYPLAN_TEST_SERVER", "redis-server")
        self._process = subprocess.Popen(
            [program, config, "--sentinel"], cwd=self._folder.name, stdout=subprocess.DEVNULL
        )

    def fail_over(self):
        def has_begun():
            try:
                return command(self, "SENTINEL", "FAILOVER", "main")
            except (Refusal, ConnectionError):
                return False

        eventually("the failover begins", has_begun)

    def stop(self):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()
        self.primary.stop()
        self.replica.stop()
