"""One module for each producer of logs."""
