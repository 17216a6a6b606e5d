"""Correcting a machine's table cell by cell with a judge's help, which is far quicker than to search again."""
