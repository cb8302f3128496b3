"""Reading tables, and writing results and models."""
