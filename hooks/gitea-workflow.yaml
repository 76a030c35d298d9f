# Validates pull requests in Gitea Actions, for a team that runs no daemon.
# Copy it to .gitea/workflows/mision.yaml. The runner needs git and mision on its PATH.
name: mision
on: [pull_request]
jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - name: Validate the merged result
        env:
          BASE: ${{ github.base_ref }}
        run: mision validate --base "origin/$BASE"
