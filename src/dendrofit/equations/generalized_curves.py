"""Height from diameter and stand variables.

Most rules start the stand terms at zero, which leaves a simple curve through the data's means, whatever the stand.
Where two parameters act as one within a plot, only one of them is random.
"""

from dendrofit.equations.entry import Entry

_ABOVE = "height ~ breast_height + "
_RISE = "(dominant_height - breast_height)"
_GAP = "(1/dbh - 1/dominant_dbh)"
_POWER = f"(b + c*{_RISE})"
_SITE = "a + b*dominant_height - c*quadratic_mean_dbh"


def _entry(name: str, formula: str, source: str, start: str, random: str, confirmed: bool = True) -> Entry:
    return Entry(name, formula, source, start, random, family="generalized", confirmed=confirmed)


def _linear_in_density(name: str) -> str:
    return f"({name}0 + {name}1*basal_area_larger + {name}2*stems + {name}3*basal_area)"


# fmt: off
_THROUGH_DOMINANT_TREE = (
    # One exponential of a difference, since the usual ratio of two can underflow to 0/0.
    _entry("krumland_wensel", _ABOVE + f"{_RISE}*exp(a*(dbh^{_POWER} - dominant_dbh^{_POWER}))",
           "Krumland and Wensel 1988, as in ORGANON", "a=-0.8*x^0.6 b=-0.6 c=0", "a b"),
    _entry("schnute_dominant", "height ~ (breast_height^a + (dominant_height^a - breast_height^a)"
           "*(1 - exp(-b*dbh))/(1 - exp(-b*dominant_dbh)))^(1/a)",
           "Schnute 1981; Castedo-Dorado and others 2006", "a=1 b=1/x", "b a"),
    _entry("monness", _ABOVE + f"(a*{_GAP} + {_RISE}^(-1/3))^-3", "Mønness 1982", "a=0.1*x/y^(1/3)", "a",
           confirmed=False),
    _entry("canadas1", _ABOVE + f"{_RISE}*(dbh/dominant_dbh)^a", "Cañadas and others 1999, I", "a=0.5", "a"),
    _entry("canadas2", _ABOVE + f"dbh/(dominant_dbh/{_RISE} + a*(dominant_dbh - dbh))",
           "Cañadas and others 1999, II", "a=0", "a", confirmed=False),
    _entry("canadas3", _ABOVE + f"{_RISE}*(1 - exp(-a*dbh))/(1 - exp(-a*dominant_dbh))",
           "Cañadas and others 1999, III", "a=1/x", "a", confirmed=False),
    _entry("canadas4", _ABOVE + f"(a*{_GAP} + {_RISE}^(-1/2))^-2", "Cañadas and others 1999, IV",
           "a=0.15*x/sqrt(y)", "a", confirmed=False),
    _entry("gaffrey_modified", _ABOVE + f"{_RISE}*exp(a*(1 - dominant_dbh/dbh) + b*(1/dominant_dbh - 1/dbh))",
           "Gaffrey 1988, modified by Diéguez-Aranda and others 2005", "a=0.25 b=0", "a", confirmed=False),
    _entry("tome", f"height ~ dominant_height*exp((a + b*dominant_height + c*stems/1000 + e*age)*{_GAP})",
           "Tomé 1989", "a=-0.4*x b=0 c=0 e=0", "a", confirmed=False),
    _entry("soares_tome", f"height ~ dominant_height*exp((a + b*dominant_height + c*quadratic_mean_dbh)*{_GAP})",
           "Soares and Tomé 2002; Crecente-Campo and others 2010", "a=-0.4*x b=0 c=0", "a", confirmed=False),
    _entry("richards_dominant", _ABOVE + f"{_RISE}*((1 - exp(-a*dbh))/(1 - exp(-a*dominant_dbh)))^b",
           "Richards 1959, through the dominant tree", "a=1/x b=1", "b a", confirmed=False),
)

GENERALIZED_CURVES = (
    *_THROUGH_DOMINANT_TREE,
    # At a = 0, b has no effect. A larger or flatter first correction tends to overshoot to that point.
    _entry("harrison", "height ~ dominant_height*(1 + a*exp(b*dominant_height))*(1 - exp(-c*dbh/dominant_height))",
           "Harrison and others 1986",
           "a=0.02 b=1/dominant_height c=-log(1-min(y/dominant_height/1.05,0.95))*dominant_height/x", "a c"),
    _entry("pienaar", "height ~ a*dominant_height*(1 - exp(-b*dbh/quadratic_mean_dbh))^c", "Pienaar and others 1990",
           "a=1.3*y/dominant_height b=1.5 c=1", "a c", confirmed=False),
    _entry("hui_gadow", _ABOVE + "a*dominant_height^b*dbh^(c*dominant_height^e)", "Hui and Gadow 1993",
           "a=y/dominant_height^0.7/x^0.5 b=0.7 c=0.5 e=0", "a c"),
    _entry("mirkovich", _ABOVE + f"({_SITE})*exp(-e/dbh)", "Mirkovich 1958", "a=1.5*y b=0 c=0 e=0.4*x", "a e"),
    _entry("schroder_alvarez1", _ABOVE + f"({_SITE})*exp(-e/sqrt(dbh))", "Schröder and Álvarez González 2001, I",
           "a=2.7*y b=0 c=0 e=sqrt(x)", "a e"),
    _entry("schroder_alvarez2", _ABOVE + f"({_SITE} + e*basal_area)*exp(-f/sqrt(dbh))",
           "Schröder and Álvarez González 2001, II", "a=2.7*y b=0 c=0 e=0 f=sqrt(x)", "a f"),
    _entry("sloboda",
           _ABOVE + "(mean_height - breast_height)*exp(-(a*quadratic_mean_dbh + b)*(1/dbh - 1/quadratic_mean_dbh))",
           "Sloboda and others 1993; Gaffrey 1988", "a=0.35 b=0", "a"),
    _entry("cox1", "height ~ exp(a + b*log(quadratic_mean_dbh) + c*log(stems) + e*sqrt(dbh))", "Cox 1994, I",
           "a=log(y)-0.8 b=0 c=0 e=0.8/sqrt(x)", "a e"),
    _entry("cox2", "height ~ a + b*mean_height + c*quadratic_mean_dbh^0.95"
           " + (e + f*mean_height^3 + g*quadratic_mean_dbh^3)*exp(-0.08*dbh)", "Cox 1994, II",
           "a=y b=0 c=0 e=0 f=0 g=0", "a e"),
    _entry("sharma_zhang", _ABOVE + "a*basal_area^b*(1 - exp(-c*stems^e*dbh))^f", "Sharma and Zhang 2004",
           "a=top b=0 c=-log(1-y/top)/x e=0 f=1", "a f"),
    _entry("sharma_parton", _ABOVE + "a*dominant_height^b*(1 - exp(-c*(stems/basal_area)^e*dbh))^f",
           "Sharma and Parton 2007", "a=1.3*y/dominant_height b=1 c=1.5/x e=0 f=1", "a f"),
    _entry("temesgen", _ABOVE + "(a + b*basal_area + c*basal_area_larger)*(1 - exp(-e*dbh))^f",
           "After Temesgen and others 2008, with basal area in place of crown competition",
           "a=top b=0 c=0 e=-log(1-y/top)/x f=1", "a f", confirmed=False),
    _entry("burkhart_strub",
           "height ~ exp(a + b*log(dominant_height) + c/age + e*log(stems)/dbh + f/(dbh*age) + g/dbh)",
           "Burkhart and Strub 1974", "a=log(y/dominant_height)+0.4 b=1 c=0 e=0 f=0 g=-0.4*x", "a g"),
    _entry("lenhart", f"height ~ dominant_height/exp(a + {_GAP}*(b + c*log(stems) + e/age + f*log(dominant_height)))",
           "Lenhart 1968, with the dominant diameter in place of the largest", "a=0 b=0.4*x c=0 e=0 f=0", "a b",
           confirmed=False),
    _entry("amateis", f"height ~ a*dominant_height^b*10^(c/age + {_GAP}*(e + f*log10(stems)/age))",
           "Amateis and others 1995, with the dominant diameter in place of the largest",
           "a=1 b=1 c=0 e=-0.17*x f=0", "a e", confirmed=False),
    _entry("pascoa", "height ~ a*dominant_height^b*basal_area^c*stems^e*exp(f/age + g/dbh)", "Páscoa 1987",
           "a=1.5*y/dominant_height b=1 c=0 e=0 f=0 g=-0.4*x", "a g", confirmed=False),
    _entry("curtis_age", "height ~ 10^(a + b/dbh + c/age + e/(dbh*age))", "Curtis 1967",
           "a=log10(1.5*y) b=-0.17*x c=0 e=0", "a b", confirmed=False),
    _entry("campos", "height ~ exp(a + b/dbh + c*log(dominant_height))", "Campos and others 1984",
           "a=log(y/dominant_height)+0.4 b=-0.4*x c=1", "a b"),
    _entry("basal_area_power", _ABOVE + "(a + b*basal_area)*dbh^c", "Power curve, with a level linear in basal area",
           "a=y/x^0.6 b=0 c=0.6", "a c"),
    _entry("adame", _ABOVE + "(a + b*basal_area + c*dominant_height)*exp(-e/dbh)", "Adame and others 2008",
           "a=1.5*y b=0 c=0 e=0.4*x", "a e", confirmed=False),
    _entry("temesgen_gadow",
           _ABOVE + f"{_linear_in_density('a')}*(1 - exp(-{_linear_in_density('b')}*dbh^{_linear_in_density('c')}))",
           "After Temesgen and Gadow 2004, with every stand variable in every parameter",
           "a0=top a1=0 a2=0 a3=0 b0=-log(1-y/top)/x b1=0 b2=0 b3=0 c0=1 c1=0 c2=0 c3=0", "a0 c0", confirmed=False),
)
# fmt: on
