"""The colours of data, shared by the screen and by exports."""

from pgworkbench.domain.records.charts import Tone

# After Okabe and Ito's and Paul Tol's sets for colour-blind readers, most distinct first.
_LIGHT = "0072B2 E69F00 009E73 CC79A7 56B4E9 D55E00 332288 999933 882255 44AA99 777777 663300"
_DARK = "56B4E9 E69F00 2FC49A E08FC0 8C9EFF FF7F3F F0E442 99DDFF BBCC33 FFAABB BBBBBB C49A6C"
_TONES = {
    Tone.NEUTRAL: ("#667085", "#98A2B3"),
    Tone.GOOD: ("#00805E", "#2FC49A"),
    Tone.WARN: ("#A86A00", "#F0B23C"),
    Tone.BAD: ("#C2410C", "#FF8A5B"),
}


def series_colour(slot: int, *, dark: bool) -> str:
    colours = (_DARK if dark else _LIGHT).split()
    return f"#{colours[slot % len(colours)]}"


def tone_colour(tone: Tone, *, dark: bool) -> str:
    on_light, on_dark = _TONES[tone]
    return on_dark if dark else on_light
