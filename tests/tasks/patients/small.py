"""Settings with which the sample trains in seconds."""

SMALL = {"image_size": 112, "frozen_blocks": 2, "epochs": 10, "least_steps": 90, "quick_steps": 24}
