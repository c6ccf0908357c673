"""A command of 0.2.0."""

import runpy

if __name__ == "__main__":
    runpy.run_module("sparring.benchmarks.scripts.make_book", run_name="__main__")
