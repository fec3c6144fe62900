"""The driver of a Python kernel: it preloads modules, waits for scripts, and runs them as notebook cells.

It uses the standard library alone, from Python 3.9 on. It runs under the tool's guards and shares its process with the
cell, so the runner trusts nothing that it says.
"""
