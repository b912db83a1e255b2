"""Agents against agents: snapshots, fixed opponents, round robins and ratings."""
