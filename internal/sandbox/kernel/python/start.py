"""The script that the runner gives to the Tool's command. Any version of Python can read it as far as the check."""

import sys

if sys.version_info < (3, 9):  # noqa: UP036
    sys.exit("a kernel needs Python 3.9 or later, and this is " + sys.version.split()[0])

import os

modules_at_start = frozenset(sys.modules)
own_folder = os.path.dirname(os.path.realpath(__file__))
# Python puts a script's folder first on its path, unless it runs with -I or -P.
script_folder_on_path = sys.path[0] == own_folder
sys.path[: int(script_folder_on_path)] = [own_folder]

# Bytecode would only take room in /tmp.
dont_write_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
from toolcell_kernel.main import main

sys.dont_write_bytecode = dont_write_bytecode
del sys.path[0]

main(modules_at_start, script_folder_on_path)
