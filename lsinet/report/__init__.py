"""Self-contained HTML pages: no script, and nothing loaded from elsewhere."""
