"""The look that all figures share."""

# Blue and orange stay apart for colour-blind readers.
COLOURS = {
    "measured": "#2a5d8f",
    "filled": "#d9822b",
    "aside": "#b3261e",
    "curve": "#1d4a35",
    "bar": "#6a8eb1",
    "band": "#dcebe1",
    "muted": "#5b6660",
    "rule": "#dde2de",
    "paper": "#ffffff",
}
# Colour and marker both differ, for printing in grey. A report's key shows the same signs.
SERIES = (("measured", "o", "●"), ("filled", "s", "■"), ("curve", "^", "▲"), ("aside", "D", "◆"))
SMALL, MEDIUM, LARGE = (2.9, 2.2), (4.0, 2.8), (4.9, 3.4)  # inches: three, two or one across, all legible on a phone
