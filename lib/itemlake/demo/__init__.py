"""The demo: simulated responses with planted faults, and a check of what the jobs found."""
