# Gemini CLI, con su propia sesión: se inicia al ejecutar "gemini" una vez, o con GEMINI_API_KEY.
# Se instala con "npm install -g @google/gemini-cli" y se activa con "mision partner enable gemini".
kind: gemini
enabled: false
tier: cheap
description: Gemini CLI, preferido para análisis profundos y textos largos.
expertise: [analisis, investigacion, documentacion, resumen, texto largo, analysis, research, summary, long text, any]
# model: flash
# env: [HTTPS_PROXY]    # nombres de otras variables que debe recibir
