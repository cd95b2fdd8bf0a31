"""`serve`: a project's report as an application on this machine, in which it can be read and corrected.

app.py        the routes, and the guard that checks each request's host, origin and token
workspace.py  the version that is being served, and its page
snapshot.py   that version's answers to the page's queries
catalogue.py  that version's documents: their filters and orders, which query.py lists
items.py      a document as the page gets it
words.py      search by words; meaning.py has search by meaning
edits.py      making and previewing edits; advice.py rewords the library's messages for the page
moves.py      the moves that are not saved yet; parts.py looks up the passage or mention that each is of
review.py     the list of texts that are worth checking
audit.py      the audit's sample, one text at a time
assets/       the scripts that the served page adds to the report's, to fetch documents and to edit
"""

import os
import secrets
import socket
import threading
from typing import Self

import uvicorn

from topicflow.errors import ConfigError
from topicflow.project import Project
from topicflow.report.server.app import Guard, build_app
from topicflow.report.server.workspace import Workspace

# No setting changes this: the server has no accounts and no encryption.
_LOOPBACK = "127.0.0.1"

# A port is a number of 16 bits.
_HIGHEST_PORT = 65_535

# Waiting in short steps lets Ctrl+C through on Windows too.
_WAIT_SECONDS = 0.5


class Server:
    """A running server. As a context manager, it stops at the end of the block.

    Attributes:
        url: The address to open, which holds the token.
        token: The secret that every request must carry. Each server has a new one.
        port: The port that it listens on.
    """

    def __init__(self, workspace: Workspace, listener: socket.socket) -> None:
        self.token = secrets.token_urlsafe(32)
        self.port: int = listener.getsockname()[1]
        self.url = f"http://{_LOOPBACK}:{self.port}/?token={self.token}"
        self._guard = Guard(build_app(workspace), self.token)
        # A log of requests would hold the token and the searches.
        config = uvicorn.Config(
            self._guard,
            log_config=None,
            access_log=False,
            lifespan="off",
            ws="none",
            proxy_headers=False,
            server_header=False,
        )
        self._server = uvicorn.Server(config)
        self._thread = threading.Thread(target=self._server.run, args=[[listener]], name="topicflow-serve", daemon=True)
        self._thread.start()

    def one_time_url(self) -> str:
        """Return an address without the token, which leads to `url` once, and only if it is opened soon."""
        return f"http://{_LOOPBACK}:{self.port}/?ticket={self._guard.new_ticket()}"

    def wait(self) -> None:
        """Block until the server has been stopped."""
        while self._thread.is_alive():
            self._thread.join(_WAIT_SECONDS)

    def stop(self) -> None:
        """Stop the server, once any edit that is under way has ended."""
        self._server.should_exit = True
        self.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def __repr__(self) -> str:
        return f"<Server on {_LOOPBACK}:{self.port}; open its .url>"


def serve(project: Project | str | os.PathLike, *, port: int = 0, read_only: bool = False) -> Server:
    """Start serving a project in the background, on a free port unless one is given."""
    opened = project if isinstance(project, Project) else Project(project)
    listener = _listen(port)
    try:
        workspace = Workspace(opened, read_only=read_only)
    except BaseException:
        listener.close()
        raise
    return Server(workspace, listener)


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= _HIGHEST_PORT:
        raise ConfigError(f"There is no port {port}. Give one up to {_HIGHEST_PORT}, or 0 for any free one.")
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise ConfigError(f"Cannot listen on port {port}: {cause}. Give another, or leave --port out.") from None
