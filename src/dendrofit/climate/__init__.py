"""Annual climate from NASA POWER."""
