"""The master, its workers, and what passes between them."""
