"""The engine for large batches. Importing its modules loads PySpark."""
