"""Video, masks, records and the browser view."""
