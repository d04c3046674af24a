"""The one way in which an analysis collects what its reader should doubt."""

from collections.abc import Iterable, Iterator


class Warnings:
    """Sentences in the order in which they arose, each once. Pass it to `Diagnostics` as `warnings`.

    Start it with what is inherited, such as `Warnings(responses.cautions)`, and `add` to it under a plain `if`.
    """

    def __init__(self, *inherited: Iterable[str]) -> None:
        self._sentences: list[str] = []
        for sentences in inherited:
            self.extend(sentences)

    def add(self, sentence: str) -> None:
        if sentence not in self._sentences:
            self._sentences.append(sentence)

    def extend(self, sentences: Iterable[str]) -> None:
        for sentence in sentences:
            self.add(sentence)

    def __iter__(self) -> Iterator[str]:
        return iter(self._sentences)
