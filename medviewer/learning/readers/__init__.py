"""A reader study: doctors judge a run's held-out cases, without and with its model."""
