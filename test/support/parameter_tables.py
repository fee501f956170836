"""Run this file to bring the manual's parameter tables up to date.

A table stands between the lines `<!-- parameters: MODULE.NAME -->` and `<!-- end -->` of any page,
where NAME is a sequence of parameters in a module of `sure_reach.nodes`.
"""

import re
from importlib import import_module
from pathlib import Path

from sure_reach.nodes.base.parameters import markdown_table

PAGES = sorted((Path(__file__).parents[2] / "docs").glob("*.md"))
TABLE = re.compile(r"(<!-- parameters: (\S+) -->\n).*?(<!-- end -->)", re.DOTALL)


def declared(name):
    module, attribute = name.removeprefix("sure_reach.").removeprefix("nodes.").rsplit(".", 1)
    return getattr(import_module(f"sure_reach.nodes.{module}"), attribute)


def with_current_tables(text):
    return TABLE.sub(
        lambda found: f"{found[1]}{markdown_table(declared(found[2]))}\n{found[3]}", text
    )


if __name__ == "__main__":
    for page in PAGES:
        if (current := with_current_tables(page.read_text())) != page.read_text():
            page.write_text(current)
            print(f"Updated {page}.")
