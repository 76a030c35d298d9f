# Codex CLI, con su propia sesión: "codex login", o CODEX_API_KEY.
# Se instala con "npm install -g @openai/codex" y se activa con "mision partner enable codex".
kind: codex
enabled: false
tier: premium
description: Codex CLI, para cualquier tarea.
# env: [HTTPS_PROXY]    # nombres de otras variables que debe recibir
