"""`python benchmarks/run.py` is `sparring bench`."""

import sys

from sparring.cli import main

if __name__ == "__main__":
    main(["bench", *sys.argv[1:]])
