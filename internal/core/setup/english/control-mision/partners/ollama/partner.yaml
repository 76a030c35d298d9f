# A model on this machine. Its usage is recorded, but does not count against the budget.
# The model must support tools: "ollama pull qwen3", and then "mision partner enable ollama".
kind: ollama
enabled: false
tier: local
description: A local model served by Ollama.
model: qwen3
url: http://127.0.0.1:11434
context_tokens: 32768   # more context needs more memory
