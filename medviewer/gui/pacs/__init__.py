"""The PACS in the window: searching, fetching, sending, receiving and a watched folder."""
