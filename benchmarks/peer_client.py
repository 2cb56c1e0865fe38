"""The peers' end of the warm test. It runs under their Python, and starts quickly.

python peer_client.py SOCKET < CANDIDATE    exits 0 where the candidate fails the same way
python peer_client.py SOCKET SCRIPT         runs pysource-minimize on SCRIPT
"""

import socket
import sys


def fails_the_same(address: str, source: bytes) -> bool:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(source)
        connection.shutdown(socket.SHUT_WR)
        return connection.recv(1) == b"1"


def run_pysource_minimize(address: str, script: str) -> None:
    from pathlib import Path

    from pysource_minimize import minimize

    minimize(Path(script).read_text(), lambda source: fails_the_same(address, source.encode()))


if __name__ == "__main__":
    if len(sys.argv) > 2:
        run_pysource_minimize(*sys.argv[1:])
    else:
        sys.exit(not fails_the_same(sys.argv[1], sys.stdin.buffer.read()))
