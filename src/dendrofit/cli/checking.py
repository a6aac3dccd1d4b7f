"""The command that shows how a file is read."""

import json
from typing import Annotated

import dendrofit as dn
from dendrofit.cli import options
from dendrofit.cli.groups import grouped, option


@grouped
def check(
    file: options.File,
    *,
    as_json: Annotated[bool, option("Print JSON, with every doubtful row.", "--json")] = False,
    breast_height: options.BreastHeight = None,
    reading: options.Reading,
) -> None:
    """Show what is recognised in a file, a summary of its trees, and every doubt."""
    result = dn.check(file, breast_height=breast_height, **vars(reading))
    print(json.dumps(result.as_dict(), indent=2) if as_json else result.summary())
