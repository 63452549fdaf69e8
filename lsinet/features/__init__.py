"""Records to sparse matrices."""
