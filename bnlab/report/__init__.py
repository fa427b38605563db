"""Text tables, figures and the HTML page."""
