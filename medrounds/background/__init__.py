"""The kinds of background job and the processes that do them. `medrounds/jobs/` is the machinery."""
