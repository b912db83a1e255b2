"""Settings. One definition gives the TOML keys, the flags, their help and the reference."""
