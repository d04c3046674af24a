"""From raw records to rows that are good, missing, or have a reason against them."""
