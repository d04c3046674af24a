"""What a benchmark measures: how many abilities, and which items go together."""
