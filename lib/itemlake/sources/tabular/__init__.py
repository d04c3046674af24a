"""Readers of tables, whose header says what they hold."""
