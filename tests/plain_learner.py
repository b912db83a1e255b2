"""A learner with no extras, so that a test turns on only what it is about."""

from retrorig.config.learner import LearnerConfig

PLAIN = {"layer_norm": False, "hidden_layers": 1, "pixel_scaling": "centred", "double_q": True}
PLAIN |= {"factored_actions": False, "value_bins": 0, "advantage_learning": 0, "prioritized": False}
PLAIN |= {"rate_halving_steps": 0, "average_steps": 0, "weight_decay": 0, "learning_rate": 1e-4}
PLAIN |= {"n_step": 3, "gamma": 0.99, "precision": "float32"}


def plain(**settings):
    implied = {"n_step": 1, "double_q": False} if settings.get("backward_update") else {}
    implied |= {"layer_norm": True} if settings.get("parameter_noise") else {}
    implied |= {"heads": 10, "prior_scale": 3} if settings.get("algo") == "ensemble" else {}
    return LearnerConfig(**PLAIN | implied | settings)
