"""Serve the review page on this machine alone."""

import atexit
import os
import secrets
import socket
import threading
import webbrowser

import uvicorn

from earmark.core.folder import Place
from earmark.errors import EarmarkError, tell
from earmark.review.guard import HOSTS
from earmark.review.routes import make_app
from earmark.review.session import Review


class Server:
    """The page for one project. Port 0 takes any that is free. `link` holds the secret token."""

    def __init__(self, project: Place, audio: Place | None = None, port: int = 0) -> None:
        try:  # First, so that a port in use changes no project.
            self._socket = socket.create_server((HOSTS[0], port))
        except (OSError, OverflowError) as error:
            raise EarmarkError(f"--port: cannot listen on {port} ({error})") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.review, self.token = Review(project, audio), secrets.token_urlsafe(24)
        self.address = f"http://{HOSTS[0]}:{self._socket.getsockname()[1]}"
        self.link = f"{self.address}/#token={self.token}"
        app = make_app(self.review, self.token)
        quiet = uvicorn.Config(app, log_level="error", ws="none", timeout_graceful_shutdown=2)
        self._server = uvicorn.Server(quiet)

    def run(self) -> None:
        """Answer until Ctrl-C, or until another thread calls `stop`."""
        try:
            self._server.run([self._socket])
        finally:
            self.review.training.stop()

    def stop(self) -> None:
        self._server.should_exit = True


def serve(
    project: Place, audio: Place | None = None, port: int = 0, *, browser: bool = True
) -> None:
    """Open the page for a project, taking in `audio` as unlabelled, and run until Ctrl-C."""
    server = Server(project, audio, port)
    print(server.link, flush=True)
    tell("Open this link if your browser does not. Verdicts are saved as you go; Ctrl-C stops.")
    if browser:
        threading.Thread(target=webbrowser.open, args=[server.link], daemon=True).start()
    try:
        server.run()
    except KeyboardInterrupt:
        # ONNX Runtime aborts a Python that shuts down while it works. What it has done is cached.
        atexit.register(lambda: server.review.analysis.finished.is_set() or os._exit(130))
        raise
