"""Settings with which the sample trains in seconds."""

SMALL = {"image_size": 112, "frozen_blocks": 2, "epochs": 2, "least_steps": 60, "quick_steps": 24}
