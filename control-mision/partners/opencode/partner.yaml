# OpenCode, con el proveedor que tenga configurado: "opencode auth login".
# Se instala con "npm install -g opencode-ai" y se activa con "mision partner enable opencode".
kind: opencode
enabled: false
tier: premium           # cheap o local, si su modelo lo es
description: OpenCode, para cualquier tarea.
# model: proveedor/modelo
# env: [OPENROUTER_API_KEY]    # nombres de otras variables que debe recibir
