"""The statistics that journals print. Arrays in, numbers out; a row is a patient."""
