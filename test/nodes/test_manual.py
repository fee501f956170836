"""The manual's parameter tables come from the declarations."""

import pkgutil
from importlib import import_module
from pathlib import Path

import pytest

from support.parameter_tables import PAGES, TABLE, declared, with_current_tables
from sure_reach import nodes


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_tables_are_current(page):
    text = page.read_text()
    assert text == with_current_tables(text), "run python test/support/parameter_tables.py"


def test_each_node_s_parameters_are_in_a_table():
    names = [found[2] for page in PAGES for found in TABLE.finditer(page.read_text())]
    documented = {parameter.name for name in names for parameter in declared(name)}
    for module in pkgutil.iter_modules(nodes.__path__):
        source = Path(nodes.__path__[0], f"{module.name}.py")
        if source.is_file() and "\nPARAMETERS = " in source.read_text():
            own = import_module(f"sure_reach.nodes.{module.name}").PARAMETERS
            assert {parameter.name for parameter in own} <= documented, (
                f"{module.name}.PARAMETERS is in no page"
            )
