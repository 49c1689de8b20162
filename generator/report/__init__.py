"""`report.html`: four questions about a model, each answered with plots and a sentence."""
