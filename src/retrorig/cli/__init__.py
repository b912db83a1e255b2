"""The command line: it parses, calls and prints. Commands import what they need when run."""
