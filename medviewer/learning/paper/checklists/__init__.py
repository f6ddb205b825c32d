"""The METRICS and TRIPOD+AI checklists, filled in as far as a run can."""
