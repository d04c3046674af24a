"""Writing items that fill gaps in difficulty, with language models behind an OpenAI-compatible endpoint."""
