"""Stands between the program and a server on loopback, and cuts their connections."""

import re
import select
import socket
import threading
from contextlib import suppress

ADDRESS = re.compile(r"127\.0\.0\.1:(\d+)")


class Relay:
    def __init__(self, url):
        self.server = ("127.0.0.1", int(ADDRESS.search(url)[1]))
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.url = ADDRESS.sub(f"127.0.0.1:{self.listener.getsockname()[1]}", url)
        if url.startswith("mysql:"):
            self.url += "?ssl-mode=disabled"  # or a COMMIT could not be seen
        self.sockets = set()
        self.at_commit = None  # or "before" or "after" the server has the next one
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self.listener.accept()
                threading.Thread(target=self._carry, args=[client], daemon=True).start()

    def _carry(self, client):
        with client, suppress(OSError), socket.create_connection(self.server) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self.sockets.add(client)
            threading.Thread(target=self._answer, args=[server, client], daemon=True).start()
            try:
                self._ask(client, server)
            finally:
                self.sockets.discard(client)
                for end in (client, server):
                    with suppress(OSError):
                        end.shutdown(socket.SHUT_RDWR)

    def _ask(self, client, server):
        while data := client.recv(65536):
            if self.at_commit and re.search(rb"(?<![A-Z_])COMMIT(?![A-Z_])", data):
                moment, self.at_commit = self.at_commit, None
                client.shutdown(socket.SHUT_RDWR)
                if moment == "after":
                    server.sendall(data)
                    server.shutdown(socket.SHUT_WR)
                    select.select([server], [], [], 1)
                return
            server.sendall(data)

    @staticmethod
    def _answer(server, client):
        with suppress(OSError):
            while data := server.recv(65536):
                client.sendall(data)
        with suppress(OSError):
            client.shutdown(socket.SHUT_RDWR)

    def cut(self):
        for client in list(self.sockets):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.cut()
        self.listener.shutdown(socket.SHUT_RDWR)
        self.listener.close()
