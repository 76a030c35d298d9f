# Codex CLI, with its own login: "codex login", or CODEX_API_KEY.
# Install it with "npm install -g @openai/codex", and turn it on with "mision partner enable codex".
kind: codex
enabled: false
tier: premium
description: Codex CLI, for any task.
# env: [HTTPS_PROXY]    # the names of other variables that it must receive
