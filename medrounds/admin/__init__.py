"""Looking after a workspace: backups, checks, erasure, pruning and the move to PostgreSQL."""
