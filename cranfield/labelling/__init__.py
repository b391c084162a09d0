"""Relevance labels from a language model behind an OpenAI-compatible chat endpoint.

`endpoint`, `messages`, `client`, `cache` and `batch` handle any chat request. `prompts`, `grades`
and `labeller` use them to grade documents, and `api` does so for files.
"""
