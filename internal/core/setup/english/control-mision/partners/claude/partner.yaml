# Claude Code, with its own login: "claude auth login", or ANTHROPIC_API_KEY.
# Install it with "npm install -g @anthropic-ai/claude-code", and turn it on with "mision partner enable claude".
kind: claude
enabled: false
tier: premium
description: Claude Code, for any task.
# model: sonnet
# env: [HTTPS_PROXY]    # the names of other variables that it must receive
