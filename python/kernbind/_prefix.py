"""Where this package is installed."""

import site
import sysconfig
from pathlib import Path


def prefix() -> str:
    """Return the folder whose `lib` holds the libraries that pip installs beside this package."""
    if Path(__file__).is_relative_to(site.getusersitepackages()):
        return site.getuserbase()
    return sysconfig.get_path("data")
