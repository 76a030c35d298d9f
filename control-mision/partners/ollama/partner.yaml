# Un modelo en esta máquina. Su gasto se anota, pero no cuenta en el presupuesto.
# El modelo debe admitir herramientas: "ollama pull qwen3", y después "mision partner enable ollama".
kind: ollama
enabled: false
tier: local
description: Un modelo local servido por Ollama.
model: qwen3
url: http://127.0.0.1:11434
context_tokens: 32768   # más contexto pide más memoria
