"""Files, picture folders, pipes, cameras and network streams, as upright frames."""
