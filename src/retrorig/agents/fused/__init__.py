"""The fused learner: our own networks' acting and updates, as programs of native kernels."""
