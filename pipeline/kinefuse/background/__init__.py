"""A picture of the empty scene, kept in register with the camera."""
