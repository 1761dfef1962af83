"""A client of evenkeel's server, and a way to start one."""

from evenkeel.client import Client
from evenkeel.connection import Error
from evenkeel.local import LocalServer, serve
from evenkeel.results import Results

__all__ = ["Client", "Error", "LocalServer", "Results", "serve"]
