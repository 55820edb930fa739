"""The types that a `Task` hands to shared code. They know no task and no service."""
