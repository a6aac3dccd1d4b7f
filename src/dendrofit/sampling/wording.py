"""A design, as part of a sentence."""

from dendrofit.sampling.designs import Design, NearestMean, RandomTrees, Spread, Thickest

_WORDS: dict[type, str] = {
    RandomTrees: "{count} random {trees} a plot",
    Thickest: "each plot’s {several}thickest {trees}",
    NearestMean: "the {several}{trees} nearest each plot’s mean diameter",
    Spread: "{count} {trees} spread over each plot’s diameters",
}


def in_words(design: Design) -> str:
    count = design.count
    if type(design) not in _WORDS or design.unit != "row":
        return str(design)
    return _WORDS[type(design)].format(count=count, several=f"{count} " * (count > 1), trees="tree" + "s" * (count > 1))


def after_measuring(design: Design) -> str:
    return f"after measuring {in_words(design)}" if design.count else "with nothing measured in the plot"
