"""The list of patients, and the line that says whose exam is open."""
