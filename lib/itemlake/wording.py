"""Small pieces of the sentences that people read."""


def shortened(text: object, most: int) -> str:
    """On one line, with its middle left out. Names often differ only at their ends."""
    line = " ".join("".join(one if one.isprintable() else " " for one in str(text)).split())
    return line if len(line) <= most else f"{line[: most // 3]}…{line[len(line) - (most - most // 3 - 1) :]}"


def counted(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
