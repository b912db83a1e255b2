"""Genesis frames without the sound and the pictures that nobody asks for."""
