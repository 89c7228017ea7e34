"""Runtime against image size and against palette size."""
