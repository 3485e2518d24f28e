"""Bad requests that have a status of their own. Any other `TrucError` is a 400."""

from truc_env.errors import TrucError


class NotFound(TrucError):
    status = 404


class Conflict(TrucError):
    """The table is not as the request takes it to be."""

    status = 409
