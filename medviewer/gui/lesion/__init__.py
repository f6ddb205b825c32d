"""Finding lesions in any organ: on a frame, on a playing clip, and among a clip's frames."""
