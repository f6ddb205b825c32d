"""Lesions of any organ, on ultrasound or in white light: found and measured, never diagnosed."""
