# Gemini CLI, with its own login: run "gemini" once, or set GEMINI_API_KEY.
# Install it with "npm install -g @google/gemini-cli", and turn it on with "mision partner enable gemini".
kind: gemini
enabled: false
tier: cheap
description: Gemini CLI, preferred for deep analysis and long texts.
expertise: [analysis, research, documentation, summary, long text, any]
# model: flash
# env: [HTTPS_PROXY]    # the names of other variables that it must receive
