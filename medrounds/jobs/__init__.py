"""How background jobs are recorded, queued and supervised, and how a model's runs begin and end."""
