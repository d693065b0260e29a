"""The test server finds ports that are free."""

from support import output_of

# In a process of its own, the ports are tried in order.
PROGRAM = """
import contextlib, socket
from keyplan_runtime.testing import Server

first = Server()
with contextlib.ExitStack() as taken:
    for step in range(1, 6):
        with contextlib.suppress(OSError):
            taken.enter_context(socket.create_server(("127.0.0.1", first.port + step + 10_000)))
    Server("cluster-enabled yes").stop()
first.stop()
print("started")
"""


def test_a_cluster_node_starts_although_some_bus_ports_are_taken():
    assert output_of("-c", PROGRAM) == "started\n"
