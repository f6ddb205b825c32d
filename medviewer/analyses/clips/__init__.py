"""Lesions through the frames of a clip: following them, and picking the frames that show them."""
