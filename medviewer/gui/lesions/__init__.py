"""The exam's lesions: their list, their links and ties, and the place for their forms."""
