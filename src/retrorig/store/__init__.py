"""What users keep: the run folder, its logs and checkpoints, and agent files."""
