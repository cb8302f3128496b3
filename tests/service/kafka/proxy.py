"""A loopback TCP proxy in front of the test broker, which resets connections on request."""

import selectors
import socket
import struct
import threading


def _reset(connection):
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.close()


class Proxy:
    """While `down` is true it resets every connection, old and new."""

    def __init__(self, broker_port):
        self.down, self._trigger = False, None
        self._broker_port, self._closing = broker_port, False
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        self._selector, self._peers = selectors.DefaultSelector(), {}
        self._selector.register(self._listener, selectors.EVENT_READ)
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def go_down_at(self, text):
        """Go down instead of passing on these bytes, in either direction."""
        self._trigger = text

    def come_back(self):
        self._trigger, self.down = None, False

    def close(self):
        self._closing = True
        self._thread.join()
        self._reset_all()
        self._selector.close()
        self._listener.close()

    def _run(self):
        while not self._closing:
            if self.down:
                self._reset_all()
            for key, _ in self._selector.select(0.05):
                if key.fileobj is self._listener:
                    self._accept()
                elif key.fileobj in self._peers and not self.down:
                    self._pass_on(key.fileobj)

    def _accept(self):
        client, _ = self._listener.accept()
        broker = socket.socket()
        if self.down or broker.connect_ex(("127.0.0.1", self._broker_port)):
            broker.close()
            _reset(client)
            return
        self._peers |= {client: broker, broker: client}
        for end in (client, broker):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._selector.register(end, selectors.EVENT_READ)

    def _pass_on(self, source):
        try:
            data = source.recv(2**20)
            if self._trigger and self._trigger in data:
                self.down = True
            elif data:
                self._peers[source].sendall(data)
            else:
                self._reset_pair(source)
        except OSError:
            self._reset_pair(source)

    def _reset_pair(self, one_end):
        for end in (one_end, self._peers[one_end]):
            del self._peers[end]
            self._selector.unregister(end)
            _reset(end)

    def _reset_all(self):
        while self._peers:
            self._reset_pair(next(iter(self._peers)))
