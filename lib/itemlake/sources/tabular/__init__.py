"""Readers of tables, whose header says what they hold.

`delimited`, `json_lines`, `parquet`, `excel` and `delta_table` each read one format, under the file's own column names.
`columns` then puts a long table under our names. `wide` recognises a matrix, and `melting` makes a long table of it.
"""
