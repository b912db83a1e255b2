"""Networks, losses, policies and learners."""
