# OpenCode, with the provider that it is set up for: "opencode auth login".
# Install it with "npm install -g opencode-ai", and turn it on with "mision partner enable opencode".
kind: opencode
enabled: false
tier: premium           # cheap or local, if its model is
description: OpenCode, for any task.
# model: provider/model
# env: [OPENROUTER_API_KEY]    # the names of other variables that it must receive
