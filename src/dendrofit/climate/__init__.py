"""Annual climate from NASA POWER."""

URL = "https://power.larc.nasa.gov/api/temporal/monthly/point"
