"""How long a new process takes to give its first answer, with an empty cache and with a full one.

python benchmarks/scripts/start_speed.py [--against FOLDER] [--rounds N]
"""

import os
import subprocess
import sys
import tempfile
import time
import zlib
from functools import partial

CALLS = {
    "import": "sparring.__name__",
    "solve": "sparring.solve('reversegam-4x4').value",
    "evaluate": "sparring.evaluate(g := sparring.make_game('othello'), g.init(1)).action_values",
    "bench": "len(sparring.bench('reversegam', progress=False).matches)",
}


def starting(call: str, is_cold: bool, seed: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory() as empty:
        cache, began = {"NUMBA_CACHE_DIR": empty} if is_cold else {}, time.perf_counter()
        program = [sys.executable, "-P", "-c", f"import sparring; print({call})"]
        printed = subprocess.check_output(program, env=os.environ | cache)
        return 1 / (time.perf_counter() - began), zlib.crc32(printed)


JOBS = {
    f"{name}, {'compiling' if is_cold else 'from the cache'}": partial(starting, call, is_cold)
    for name, call in CALLS.items()
    for is_cold in (True, False)
}

if __name__ == "__main__":
    import checkouts  # The other checkout may lack it.

    checkouts.main(__file__, __doc__, JOBS)
