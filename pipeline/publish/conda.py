"""Install a program from conda-forge into the user's cache, once."""

import asyncio
import logging
import os
import re
from pathlib import Path
from string import Template

from filelock import FileLock
from platformdirs import user_cache_path

from pipeline.errors import UserError

# An unconditional assignment in an activation script, for sh and for cmd.
_ASSIGNMENT = re.compile(r"""^ {0,2}@?(?:export|set) "?(\w+)="?([^"\r\n]*)""", re.MULTILINE | re.IGNORECASE)


def ensure_conda_environment(package: str, version: str, homepage: str, build: str = "*") -> dict[str, str]:
    """Return the environment variables under which the package's programs run."""
    prefix = user_cache_path("moral-hypocrisy") / f"{package}-{version}"
    marker_path = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not marker_path.exists():
            logging.warning("Installing %s %s from conda-forge into %s, once.", package, version, prefix)
            try:
                asyncio.run(_install_package(f"{package} =={version} {build}", str(prefix)))
            except Exception as error:  # rattler's errors share no base class
                raise UserError(
                    f"Could not install {package} from conda-forge, which may have no build for this platform, as for "
                    f"Quarto on ARM Linux. Install {package} {version} or later from {homepage}, and put it on PATH."
                    f"\nThe installer said: {error}"
                ) from None
            marker_path.touch()
    return _read_activation(prefix)


def _read_activation(prefix: Path) -> dict[str, str]:
    """Quarto's build finds Deno, Pandoc and Typst only through variables that its activation scripts set."""
    directories = [prefix / name for name in ("bin", "Library/bin", "Scripts") if (prefix / name).is_dir()]
    variables = {"CONDA_PREFIX": str(prefix), "PATH": os.pathsep.join([*map(str, directories), *os.get_exec_path()])}
    for script in sorted((prefix / "etc/conda/activate.d").glob("*.bat" if os.name == "nt" else "*.sh")):
        for name, value in _ASSIGNMENT.findall(script.read_text(encoding="utf-8")):
            if not name.endswith("_BACKUP"):
                variables[name] = Template(re.sub(r"%(\w+)%", r"${\1}", value)).safe_substitute(variables)
    return os.environ | variables


async def _install_package(spec: str, prefix: str) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [spec], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
