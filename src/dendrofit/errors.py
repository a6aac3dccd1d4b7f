"""The errors that a user can act on. Each message names the cause and the remedy."""


class DendrofitError(Exception):
    """Anything that the command reports in a sentence, with no traceback."""


class DataError(DendrofitError, ValueError):
    """The trees, or the file that holds them, cannot be used as they are."""


class ModelError(DendrofitError, ValueError):
    """An equation, a model's settings or a model file is not valid."""


class FitError(DendrofitError, RuntimeError):
    """A valid model could not be fitted to these trees."""


class OutputError(DendrofitError):
    """A result cannot be written where it was asked for."""


class ServiceError(DendrofitError):
    """The climate service could not be reached, or did not give what was asked."""


class ClusterError(DendrofitError):
    """A Dask cluster cannot be reached, or cannot do the work."""


class WorkerKilledError(MemoryError):
    """A local worker process died. Unlike a DendrofitError, it is never recorded as a model's own failure."""
