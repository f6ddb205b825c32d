"""Talking to a PACS and to scanners. Only `settings`, `query` and `outbox` are light to import."""
