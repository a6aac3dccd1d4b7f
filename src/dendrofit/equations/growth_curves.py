"""Diameter or height by age. In each curve `a` is the asymptote."""

from dataclasses import replace

from dendrofit.equations.entry import Entry

# Roots go through a logarithm: a negative number to the power 1/c is real, and wrong, when 1/c is whole.
# fmt: off
_RIGHT_SIDES = (
    Entry("richards", "a*(1 - exp(-b*age))^c", "Richards 1959", "a=top b=-log(1-(y/top)^(1/1.5))/x c=1.5", "a c",
          confirmed=False, inflection="log(c)/b"),
    Entry("weibull", "a*(1 - exp(-b*age^c))", "Weibull 1951", "a=top b=-log(1-y/top)/x^1.2 c=1.2", "a c",
          confirmed=False, inflection="exp(log((c - 1)/(b*c))/c)"),
    Entry("korf", "a*exp(-b*age^-c)", "Korf 1939", "a=2.7*y b=x^0.7 c=0.7", "a c",
          confirmed=False, inflection="exp(log(b*c/(c + 1))/c)"),
    Entry("logistic", "a/(1 + exp(b - c*age))", "Verhulst 1838", "a=top b=2+log(top/y-1) c=2/x", inflection="b/c"),
    Entry("schumacher", "a*exp(-b/age)", "Schumacher 1939", "a=2*y b=0.6*x", inflection="b/2"),
)
# fmt: on

GROWTH_CURVES = tuple(
    replace(entry, name=prefix + entry.name, formula=f"{response} ~ {entry.formula}", family="growth")
    for prefix, response in (("growth_", "dbh"), ("height_growth_", "height"))
    for entry in _RIGHT_SIDES
)
