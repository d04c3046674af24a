import pytest

from itemlake import BadInput
from itemlake.sources.model_names import inferred_family, likely_aliases, resolved_aliases


@pytest.mark.parametrize(
    ("name", "family"),
    [
        ("meta-llama/Meta-Llama-3-8B", "llama"),
        ("ollama/qwen2.5:0.5b", "qwen"),
        ("deepseek-ai/DeepSeek-R1-Distill-Qwen-7B", "qwen"),
        ("someone/llama-mistral-merge", None),
        ("dolphin-2", None),
    ],
)
def test_families(name, family):
    assert inferred_family(name) == family


def test_only_spellings_are_suggested():
    names = ["Phi-4", "microsoft/phi-4", "qwen-1.5b", "qwen-15b", "a/tuned", "b/tuned", "command-r", "command-r+"]
    assert likely_aliases(names) == [("Phi-4", "microsoft/phi-4")]


def test_chains_resolve_and_circles_are_refused():
    assert resolved_aliases({"a": "b", "b": "c", "c": "c"}) == {"a": "c", "b": "c"}
    with pytest.raises(BadInput, match="circle"):
        resolved_aliases({"a": "b", "b": "a"})
