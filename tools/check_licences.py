#!/usr/bin/env python3
"""Checks that every crate in Cargo.lock, for any system, can be used under a permissive licence."""

import json
import re
import subprocess
from functools import partial

from program import conclude, expect

ALLOWED = {
    "0BSD",
    "Apache-2.0",
    "Apache-2.0 WITH LLVM-exception",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "CC0-1.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "Zlib",
    "BSL-1.0",
    "bzip2-1.0.6",
    # The list of root certificates.
    "CDLA-Permissive-2.0",
}


def is_allowed(expression: str) -> bool:
    """Reads an SPDX expression. Old crates write `/` for OR."""
    while inner := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(inner[0], "MIT" if is_allowed(inner[1]) else "none")
    choices = re.split(r" OR |/", expression)
    return any(all(licence.strip() in ALLOWED for licence in choice.split(" AND ")) for choice in choices)


def main() -> None:
    metadata = subprocess.check_output(["cargo", "metadata", "--locked", "--quiet", "--format-version=1"])
    licences = {crate["name"]: crate["license"] or "none" for crate in json.loads(metadata)["packages"]}
    conclude((name, partial(expect, is_allowed(licence), licence)) for name, licence in licences.items())


if __name__ == "__main__":
    main()
