"""The patient workspace: X-ray sequences, their reports, and what Med-ST makes of them."""
