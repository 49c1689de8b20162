"""The web page: its data, templates and assets, as bytes ready to be published."""
