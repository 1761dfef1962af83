"""Puts the binary into the wheel: the one that EVENKEEL_BIN names, or else a new release build."""

import os
import subprocess
import sysconfig
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface
from packaging.tags import platform_tags


class BinaryHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        name = "evenkeel" + sysconfig.get_config_var("EXE")
        binary = os.environ.get("EVENKEEL_BIN")
        if not binary:
            target = Path(self.root).parent / "target"
            command = ["cargo", "build", "--release", "--locked", "--package", "evenkeel", "--target-dir", str(target)]
            subprocess.run(command, cwd=target.parent, check=True)
            binary = str(target / "release" / name)
        if not Path(binary).is_absolute() or not Path(binary).is_file():
            raise FileNotFoundError(f"there is no binary at {binary}; set EVENKEEL_BIN to the absolute path of one")
        # The first tag is the narrowest: this system's version or later.
        tag = f"py3-none-{next(platform_tags())}"
        build_data.update(pure_python=False, tag=tag, shared_scripts={binary: name})
