"""The errors that a user can put right. Callers need only catch `LatentPadsError`."""


class LatentPadsError(Exception):
    """A problem that the user can put right. The message is one line and names the cause."""


class Unreadable(LatentPadsError):
    """Music that cannot be used. `reason` is the same for all files with this kind of fault."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(f"{reason}. {advice}".strip())
        self.reason = reason


class BadArgument(LatentPadsError):
    """A bad value for the argument `name`, which the command line shows as `--name`."""

    def __init__(self, name: str, fault: str) -> None:
        super().__init__(name, fault)
        self.name, self.fault = name, fault

    def __str__(self) -> str:
        return f"{self.name} {self.fault}"
