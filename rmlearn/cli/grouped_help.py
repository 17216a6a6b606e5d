"""Help that sorts a command's many options by the question that each answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import click


class GroupedHelp(click.Command):
    """`groups` has, under each heading, its options with spaces between them."""

    def __init__(self, *arguments: Any, groups: Mapping[str, str], **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.groups = groups

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        records = {max(each.opts, key=len): each.get_help_record(ctx) for each in self.get_params(ctx)}
        for heading, names in self.groups.items():
            formatter.write(f"\n{heading}\n")
            with formatter.indentation():
                formatter.write_dl([record for name in names.split() if (record := records[name])])
