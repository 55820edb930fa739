"""What all three models share: errors, messages, files, caches, hardware and backbones."""
