# Claude Code, con su propia sesión: "claude auth login", o ANTHROPIC_API_KEY.
# Se instala con "npm install -g @anthropic-ai/claude-code" y se activa con "mision partner enable claude".
kind: claude
enabled: false
tier: premium
description: Claude Code, para cualquier tarea.
# model: sonnet
# env: [HTTPS_PROXY]    # nombres de otras variables que debe recibir
