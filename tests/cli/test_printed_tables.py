"""Tables look as rich lays them out."""

import random

from rich.console import Console
from rich.table import Table
from rich.text import Text

from rmlearn.cli.reports.tables import print_table
from rmlearn.model.notation import printable

CELLS = [
    "",
    "7",
    "150/150",
    "a, b",
    " led",
    "鍵と扉",
    "🔑",
    "👍🏽",
    "❤️",
    "e\u0301",
    "[bold]x",
    ":key:",
    "a\nb",
    "\x1b[2J",
]


def test_columns_line_up_as_in_rich(capsys):
    rng, header, text = random.Random(0), ["task", "n", "", "held out", "calls"], {"task", "calls"}
    for count in [*range(6)] * 10:
        rows = [rng.choices(CELLS, k=rng.randint(3, 5)) for _ in range(count)]
        table = Table(box=None, pad_edge=False)
        for title in header:
            table.add_column(title, justify="left" if title in text else "right")
        for row in rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        Console(width=1000, color_system=None).print(table)
        expected = [line.rstrip() for line in capsys.readouterr().out.splitlines()]
        print_table(header, iter(rows), text)
        assert capsys.readouterr().out.splitlines() == expected
