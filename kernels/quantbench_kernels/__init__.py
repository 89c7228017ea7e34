"""Compiled hot loops: arrays in, arrays out, with no validation and no I/O."""
