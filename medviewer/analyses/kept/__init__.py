"""Results that outlast the program, and whether each still holds."""
