"""The one exception that callers need to catch."""


class LatentPadsError(Exception):
    """A problem that the user can put right. The message is one line and names the cause."""
