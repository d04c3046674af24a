"""The engine for small batches: Arrow and delta-rs, in this process."""
