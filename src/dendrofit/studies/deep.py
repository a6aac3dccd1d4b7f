"""What the two deep-learning studies share."""

from dendrofit.studies.result import Protocol

ACTIVATIONS = ("tanh", "relu", "maxout")
BATCH_SIZE = 32


def with_batches(protocol: Protocol, batch_size: int) -> Protocol:
    departure = f"For speed, weights are updated every {batch_size} rows. A batch size of 1 restores the paper's."
    return protocol if batch_size == 1 else protocol._replace(departures=(departure, *protocol.departures))
