"""What a column's name says: its role, and its unit."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

# For each role, its names from the surest to the least sure, with | between ranks. Case, accents, spaces and
# punctuation do not count. A name must match whole, which is what keeps out hd, hdom, CBH, HCB and d/D.
SYNONYMS = {
    "dbh": """dbh dbhob d13 d130 dbh13 dbh130 diameteratbreastheight diameterbreastheight breastheightdiameter treedbh
        dap dn diametronormal diametroaalturadopeito diametroalaalturadelpecho bhd brusthohendurchmesser
        dhp diametreahauteurdepoitrine 胸径 胸徑 胸高直径
        | diameter diam dia treediameter stemdiameter diametro durchmesser diametre 直径 | d""",
    "girth": """gbh girth girthatbreastheight cap circunferenciaaalturadopeito c130 c13 bhu brusthohenumfang 胸围
        | circumference circ circunferencia perimetro umfang circonference""",
    "height": """height ht totalheight heighttotal treeheight totaltreeheight totalht totht htot htotal tht hgt
        altura alturatotal hohe hoehe baumhohe baumhoehe gesamthohe hauteur hauteurtotale 树高 樹高 全高
        | h 高度""",
    "plot": """plot sampleplot parcela parc unidadeamostral unidadmuestral probeflache probeflaeche probekreis
        stichprobe stichprobenpunkt placette 样地 樣地 标准地 | quadrat 样方""",
    "stand": """stand compartment stratum block site forest farm treatment slopeposition talhao fazenda estrato bloco
        tratamento rodal bloque sitio tratamiento bestand abteilung revier parcelle peuplement strate bloc 林班 小班""",
    "region": """region province county district municipality statecd countycd regiao provincia municipio distrito
        bundesland landkreis gemeinde departement commune 省 县""",
    "visit": """visit measurement remeasurement census medicao medicion aufnahme mesure
        | year measurementyear measyear inventoryyear ano anio anho jahr aufnahmejahr annee 年份 调查年份
        | invyr inventory inventario inventur inventaire campagne""",
    "tree": "tree arvore arv arbol baum arbre 树 样木 | tag",
    "species": """species especie baumart essence espece 树种 樹種
        | sp spp spcd scientificname nomecientifico nombrecientifico | commonname nomecomum nomevulgar nombrecomun""",
    "age": "age idade edad alter 年龄 | treeage 树龄 | standage stdage bestandesalter 林龄",
    "plot_area": """plotarea plotsize areaparcela areadaparcela areadeparcela superficieparcela probeflachengrosse
        surfaceplacette 样地面积""",
    "expansion": """expansion expansionfactor expf expan fatorexpansao fatordeexpansao factorexpansion
        factordeexpansion hochrechnungsfaktor facteurexpansion facteurdexpansion""",
    "dominant_height": """dominantheight
        | hdom domheight domht heightdominant topheight topht htop h100 alturadominante oberhohe oberhoehe
        hauteurdominante 优势高 优势木高 优势木平均高 優勢高 | h0 ho""",
    "status": """status treestatus statuscd condition treecondition treeclass vitality estado situacao condicao
        categoria condicion zustand baumstatus etat statut 状态 生长状态 存活状态""",
    "lat": "lat latitude latitud breitengrad 纬度",
    "lon": "lon lng longitude langengrad 经度 | long",
}
# Labels go by their plain name or with one of these, as in "Plot No." and "ID_Parcela".
NUMBERED = ("plot", "stand", "region", "visit", "tree", "species")
NUMBER_WORDS = "id no nr n num number code cod codigo numero nummer name 号 编号"

UNITS = {
    "mm": "mm millimetres millimeters 毫米",
    "cm": "cm centimetres centimeters centimetros 厘米",
    "dm": "dm decimetres decimeters 分米",
    "m": "m metres meters meter metros 米",
    "in": "in inch inches",
    "ft": "ft foot feet",
    "m2": "m2 sqm 平方米",
    "ha": "ha hectares 公顷",
    "ac": "ac acre acres",
    "years": "years yr yrs anos jahre ans 年",
    "degrees": "deg degrees",
}


class Meaning(NamedTuple):
    role: str
    rank: int  # 0 is the surest.


def words(name: str) -> list[str]:
    """The words of a name, without case, accents or the number that tells repeated names apart."""
    letters = unicodedata.normalize("NFKD", re.sub(r" \(\d\)$", "", name)).casefold()
    return re.findall(r"[^\W_]+|%", "".join(letter for letter in letters if not unicodedata.combining(letter)))


def unit_of(name: str) -> str | None:
    """The unit that ends a name, as in "DBH (mm)", "height_ft" and "DBHcm"."""
    return _split(name)[1]


def unit_called(text: str) -> str | None:
    return _UNITS.get("".join(words(text)))


@lru_cache(maxsize=4096)
def meaning_of(name: str) -> Meaning | None:
    return _MEANINGS.get(_split(name)[0])


def role_of(name: str) -> str | None:
    return meaning.role if (meaning := meaning_of(name)) else None


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with a number after each repeat."""
    names = list(names)
    taken, seen = set(names), dict[str, None]()
    for name in names:
        new, number = name, 1
        while new in seen or (number > 1 and new in taken):
            number += 1
            new = f"{name} ({number})"
        seen[new] = None
    return list(seen)


def unused(name: str, taken: Iterable[object]) -> str:
    """The name, numbered if it is taken, in a form that an equation can use."""
    taken = set(taken)
    choices = (name if number == 1 else f"{name}_{number}" for number in range(1, len(taken) + 2))
    return next(choice for choice in choices if choice not in taken)


def _split(name: str) -> tuple[str, str | None]:
    parts = words(name)
    if len(parts) > 1 and parts[-1] in _UNITS:
        return re.sub(r" (in|em|en)$", "", " ".join(parts[:-1])).replace(" ", ""), _UNITS[parts[-1]]
    # Other units are not split off a word: "hm" is a mean height, and "dmin" a least diameter.
    if joined := re.fullmatch(r"(.+)(cm|mm|ft)", "".join(parts)):
        return joined[1], joined[2]
    return "".join(parts), None


def _meanings() -> dict[str, Meaning]:
    found = {}
    for role, ranks in SYNONYMS.items():
        for rank, names in enumerate(ranks.split("|")):
            for name in names.split():
                found[name] = Meaning(role, 2 * rank)
                for word in NUMBER_WORDS.split() if role in NUMBERED else ():
                    for form in (name + word, word + name, word + "de" + name, word + "da" + name):
                        found.setdefault(form, Meaning(role, 2 * rank + 1))
    return found


_MEANINGS = _meanings()
_UNITS = {spelling: unit for unit, spellings in UNITS.items() for spelling in spellings.split()}
