# RUN: %venv %s %t
"""Runs the Python of each page of the manual."""

import os
import re

import support  # noqa: F401 - for its folder and its cache
from harness import ROOT

os.symlink(ROOT / "examples", "examples")
blocks = 0
# The first page makes the add.so that the page on exports loads.
for page in dict.fromkeys([ROOT / "docs/python.md", ROOT / "README.md", *ROOT.glob("docs/*.md")]):
    if page.name == "models.md":  # It needs PyTorch: test/models/manual.py follows it.
        continue
    names = {}
    for block in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL):
        print(page, block, sep="\n", flush=True)
        exec(block, names)
        blocks += 1
assert blocks >= 7, blocks
