"""Text to statements. Knows the shapes of PTX, and none of its instructions."""
