"""Nothing of a user's leaves their machine, and what they send on names none of their folders."""

import os
import subprocess
import sys

# It stops before the library is loaded, so this test sends nothing even if it fails.
SWITCHED_OFF = """
import os, sys

def check(event, arguments):
    switches = {"onnxruntime": "ORT", "huggingface_hub": "HF_HUB"}
    if event == "import" and arguments[0] in switches:
        if os.environ.get(switches[arguments[0]] + "_DISABLE_TELEMETRY") != "1":
            os._exit(3)

sys.addaudithook(check)
import compound_lib.engine.workers
import huggingface_hub, onnxruntime
"""


def test_telemetry_is_off_before_its_library_is_imported(tmp_path):
    env = {name: value for name, value in os.environ.items() if "TELEMETRY" not in name}
    env |= {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.run([sys.executable, "-c", SWITCHED_OFF], env=env).returncode == 0
    assert not any(path.is_file() for path in tmp_path.rglob("*"))
