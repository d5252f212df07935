"""Puts the compiled engine in a wheel, if it can be built. AISMIXER_NATIVE=no leaves it out."""

import os
import subprocess
import tempfile
from pathlib import Path

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

LIBRARY = "aismixer/native/libaismixer.so"


class NativeHook(BuildHookInterface):
    def initialize(self, version, build_data):
        self._folder = tempfile.TemporaryDirectory()
        if os.environ.get("AISMIXER_NATIVE") == "no":
            return
        is_editable = version == "editable"
        built = Path(self.root, LIBRARY) if is_editable else Path(self._folder.name, "built.so")
        if subprocess.run(["sh", Path(self.root, "native/build"), built], check=False).returncode:
            self.app.display_warning("The compiled engine is left out, as rustc did not build it.")
        elif not is_editable:
            build_data["force_include"][str(built)] = LIBRARY
            build_data.update(pure_python=False, infer_tag=True)

    def finalize(self, version, build_data, artifact_path):
        self._folder.cleanup()
