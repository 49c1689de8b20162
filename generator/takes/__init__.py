"""Takes: variations of a whole tune. They need NumPy alone, so that a page can run them.

On a page a model answers later, from another worker, so whatever calls a model is `async`.
"""
