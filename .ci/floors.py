"""Print the lowest versions that pyproject.toml allows, of the named extras or else the core."""

import sys
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
needs = [need for extra in sys.argv[1:] for need in project["optional-dependencies"][extra]]
for need in needs or project["dependencies"]:
    if ">=" in need:
        print(need.replace(">=", "=="))
