"""Several cameras in one unattended service."""
