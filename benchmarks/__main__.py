"""Times the commands: python -m benchmarks [collecting] [commands] [installing] [rendering]"""

import argparse
import compileall
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import collecting, commands, rendering
from pipeline.storage.files import PACKAGE_DIRECTORY

PARTS = {
    "collecting": collecting.run_benchmarks,
    "commands": commands.run_benchmarks,
    "installing": rendering.run_installation_benchmark,
    "rendering": rendering.run_benchmarks,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)} (all)")
    parser.add_argument("--repeats", type=int, default=3, help="report the median of this many (3)")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part {unknown.pop()}")
    # An installed package is compiled, and a checkout may not be.
    compileall.compile_dir(PACKAGE_DIRECTORY, quiet=1)
    for part in options.parts or PARTS:
        with TemporaryDirectory() as work_directory:
            PARTS[part](Path(work_directory), options.repeats)


if __name__ == "__main__":
    main()
