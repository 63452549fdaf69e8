"""From ranked classes and the truth to decisions and scores, in NumPy."""
