"""Several images of one patient side by side, and what is written in their corners."""
