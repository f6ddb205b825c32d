"""A finished run as a paper. Each topic writes its text, tables and figures once, for all files."""
