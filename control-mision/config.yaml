# The workspace's settings. Only "format" is required, and the values below are the defaults.
# While this file has an error, its last valid committed version stays in force.

# The version of the file formats. A program that knows only older ones refuses the workspace.
format: 1

# The daemon commits only while this branch is checked out. On any other it only validates.
branch: main

# The branch that agents' work starts from and is merged into, whatever is checked out. A mission may name its own.
# "mision init" writes the repository's default branch.
base: main

# The agent in whose name missions are decomposed, assigned and advanced.
coordinator: erwin

# "manual": a mission waits until a person approves it. "auto": the coordinator approves it, after "mision trust".
approval: manual

# The language of prompts, reports, comments and the editor's diagnostics, and of the keys and states that mision
# writes and shows: es or en. Keys in both are always read.
language: es

# Dates with no zone are in this one, such as Europe/Madrid.
timezone: UTC

# How to read a date such as 03/04/2027: dmy or mdy. With neither, it is refused as ambiguous.
# date_order: dmy

timeouts:
  # A save that changes no state is committed when the file has been quiet for this long.
  settle: 5s
  # How often the daemon looks at the files, the remote and Gitea when nothing has woken it.
  poll: 30s
  # How long an agent may hold a subtask before it goes back to the queue.
  attempt: 1h
  # How long a question may go unanswered before it is sent again, and then escalated.
  reply: 10m
  # How long a run may write nothing before it is stopped.
  silence: 5m
  # How long a hooks/on-<event> script may run.
  hook: 30s
  # How long a worker may go unheard before its run goes back to the queue.
  heartbeat: 1m

# How many more attempts follow one that failed, before the subtask is blocked and escalated.
retries: 2

# How many runs may be under way: in all, for one agent, and for one partner. Priority critica gets one more.
concurrency: {total: 4, agent: 2, partner: 2}

# Whether a local partner stands in for one that is offline or out of quota.
fallback_local: false

# What partners may spend in a day, a week or a month. A run counts as "reserve" tokens until its usage is known.
# budget: {tokens: 5000000, usd: 50, window: month, reserve: 50000}

# What makes a fresh checkout ready, for an agent and for the checks. "run" runs again only when a file in "when" changes.
# "copy" brings files that git does not track from your own checkout, and "env" names the secrets that "run" may see.
# setup: {run: [npm, ci], when: [package-lock.json], copy: [.env], env: [NPM_TOKEN]}

# The commands that work must pass before its subtask is completed. Any change to a file must pass those of "codigo".
# A check runs in "dir", only for changes under "paths", and for "timeout" at most, by default "timeouts.attempt".
# checks:
#   tests: {run: [go, test, ./...], types: [codigo, ui]}
#   web: {run: [npm, test], types: [codigo, ui], dir: web, paths: ["web/**"], env: [DATABASE_URL], timeout: 10m}

# How "mision merge" puts work on the base: "merge" or "squash". With "auto", and after "mision trust", verified work
# whose review has passed is merged with nobody asking.
# merge: {method: merge, auto: false}

# Whether agent programs, the setup and the checks run in a sandbox, which needs Linux and bubblewrap.
# "auto": where the machine has one. "required": nothing runs without one. "off", or no such key: never.
sandbox: auto

# More that the sandbox may read or write, and more to hide from it. Each path starts with / or ~/.
# sandbox_paths: {read: [~/.npmrc], write: [~/.cache/ms-playwright], hide: [/opt/clients]}

# Files that a run may not change.
# protected: ["**/*.gen.go"]

# The persona of agents that name none: the id of a file in agents/personas.
# persona: pragmatista

# People to whom subtasks can be assigned. The email ties each to their commits.
# people:
#   ana: {email: ana@example.com, gitea: ana}

# The git remote with which the daemon keeps this workspace in step.
# remote: origin

# Where attempts run. "local": on this machine. "temporal": on any "mision worker"; it needs "remote" and "temporal".
executor: local

# The Temporal server. TLS is on unless the address is this machine's, and an API key goes in MISION_TEMPORAL_API_KEY.
# Workspaces that share a namespace each need their own queue. "server_name" is the certificate's, if not the address's.
# temporal: {address: "temporal.example.com:7233", namespace: default, queue: mision, tls: true}

# The workspace's repository in Gitea. "mision gitea setup" writes this and "remote".
# gitea: {url: "https://git.example.com", repo: team/missions}

# Code repositories. A mission's work goes to the one in its "repo", or to the only one, or else to this one.
# Pull requests, issues and comments count in those that have "gitea".
# A repository's own "base", "setup", "checks" and "merge" take the place of those above.
# repos:
#   app: {url: ../app, base: main, gitea: team/app}
