import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PIP = [sys.executable, "-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]
OFFLINE = ["--no-index", "--no-build-isolation", "--no-deps"]


def wheel(checkout):
    subprocess.run([*PIP, "wheel", *OFFLINE, "-w", checkout, checkout / "clients/python"], check=True)
    return next(checkout.glob("*.whl"))


def git_url(checkout):
    git = ["git", "-C", checkout, "-c", "user.name=t", "-c", "user.email=t@example.com", "-c", "commit.gpgsign=false"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Add the package"]):
        subprocess.run([*git, *command], check=True)
    return f"git+{checkout.as_uri()}#subdirectory=clients/python"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_pip_installs_the_package(source, tmp_path):
    checkout, site = tmp_path / "checkout", tmp_path / "site"
    shutil.copytree(Path(__file__).parents[2], checkout / "clients/python")
    subprocess.run([*PIP, "install", *OFFLINE, "--target", site, source(checkout)], check=True)
    where = subprocess.check_output([sys.executable, "-c", "import toolcell; print(toolcell.__file__)"], cwd=site)
    assert Path(where.decode().strip()).samefile(site / "toolcell/__init__.py")
    assert (site / "toolcell/py.typed").exists()
