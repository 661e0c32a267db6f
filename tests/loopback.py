"""A network with nothing on it but loopback, so that nothing an agent does can leave the machine."""

import socket
import subprocess
import sys

# Runs inside the new network: brings loopback up, then hands out listening sockets until the line closes.
_KEEPER = """
import fcntl, socket, struct
SIOCSIFFLAGS, UP = 0x8914, 1
fcntl.ioctl(socket.socket(), SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
line = socket.socket(fileno=0)
line.send(b".")
while line.recv(1):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        socket.send_fds(line, [b"."], [listener.fileno()])
"""


class Loopback:
    """`enter` goes before a command to run it there. Without Linux's namespaces, it is the machine's own loopback."""

    def __init__(self):
        self.enter, self._keeper = [], None
        self._line, theirs = socket.socketpair()
        try:
            with theirs:
                command = ["unshare", "--map-root-user", "--net", sys.executable, "-c", _KEEPER]
                self._keeper = subprocess.Popen(command, stdin=theirs, stderr=subprocess.DEVNULL)
        except FileNotFoundError:
            return
        if self._line.recv(1):
            self.enter = ["nsenter", f"--target={self._keeper.pid}", "--user", "--net", "--preserve-credentials"]

    def listener(self):
        if not self.enter:
            return socket.create_server(("127.0.0.1", 0))
        self._line.send(b".")
        return socket.socket(fileno=socket.recv_fds(self._line, 1, 1)[1][0])

    def close(self):
        self._line.close()
        if self._keeper:
            self._keeper.wait()
