"""Reading a lake by SQL, with no JVM."""
