"""Plans partitions, runs them on Ray and records them. It knows no analysis by name."""
