"""Starts the command, with the scoreboard's modules within reach."""

import importlib
import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parent.parent / "scoreboard"))
sys.exit(importlib.import_module("command").main())
