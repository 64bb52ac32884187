"""What is built on the library: the command line, the scan and the browser view."""
