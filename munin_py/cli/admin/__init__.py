"""munin-admin: each module of this package is one subcommand."""

import atexit
import gc

import click

from munin_py import __version__
from munin_py.cli.admin._common import global_options
from munin_py.cli.commands import Commands

OBJECTS_PER_COLLECTION = 50_000


@click.group("munin-admin", cls=Commands, package=__name__)
@click.version_option(__version__)
@global_options
def main() -> None:
    """Look after a Munin memory. Works on the database file, also beside a running server.

    A failure exits 1, and under --json prints {"error": ...}. For completion, add to ~/.bashrc
    (or use zsh_source, fish_source):

    \b
    eval "$(_MUNIN_ADMIN_COMPLETE=bash_source munin-admin)"
    """
    # Most commands do little but import, which leaves no garbage, on the way or at exit.
    gc.set_threshold(OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
