"""The description length of a machine and its episodes. It needs numpy, so it is imported only where it is used."""
