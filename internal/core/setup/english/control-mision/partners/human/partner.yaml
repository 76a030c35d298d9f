# The people. Work waits for them when no other partner can do it, or in zone 4 of the budget.
# A task is taken with "mision task start", and handed in with "mision task done".
kind: human
enabled: true
tier: human
description: A person on the team.
