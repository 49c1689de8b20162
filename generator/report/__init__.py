"""`report.html`: five questions about a model, each answered with plots and a sentence."""
