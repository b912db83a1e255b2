"""Typed settings. One definition gives the TOML keys, the flags and their help."""
