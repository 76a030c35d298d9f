version: "2"
run:
  tests: true
  timeout: 10m
linters:
  default: standard
  enable: [bodyclose, copyloopvar, depguard, errorlint, gocritic, misspell, nilerr, noctx, nolintlint, revive, unconvert, usestdlibvars, usetesting, wastedassign]
  settings:
    errcheck:
      # Closing what was only read, and printing for people, have no failure to act on.
      exclude-functions:
        - (*os.File).Close
        - (io.Closer).Close
        - (io.ReadCloser).Close
        - (*io.PipeReader).Close
        - (net.Conn).Close
        - (net.Listener).Close
        - os.RemoveAll
        - golang.org/x/sys/unix.Close
    misspell:
      # Keys and texts of the files are Spanish.
      mode: restricted
    staticcheck:
      # QF1008 would drop an embedded field's name even where it says which method is meant.
      checks: [all, -QF1008, -ST1000]
    nolintlint: {require-explanation: true, require-specific: true}
    depguard:
      # Imports point down only: each layer may import those below it, and its own.
      rules:
        base:
          files: ["**/internal/base/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/rules, desc: imports point down}
            - {pkg: control-mision/internal/store, desc: imports point down}
            - {pkg: control-mision/internal/execution, desc: imports point down}
            - {pkg: control-mision/internal/core, desc: imports point down}
            - {pkg: control-mision/internal/service, desc: imports point down}
            - {pkg: control-mision/internal/frontend, desc: imports point down}
            - {pkg: control-mision/internal/app, desc: imports point down}
            - {pkg: control-mision/internal/dev, desc: imports point down}
        rules:
          files: ["**/internal/rules/**", "!$test"]
          deny:
            - {pkg: os/exec, desc: rules are given bytes or an fs.FS}
            - {pkg: control-mision/internal/store, desc: imports point down}
            - {pkg: control-mision/internal/execution, desc: imports point down}
            - {pkg: control-mision/internal/core, desc: imports point down}
            - {pkg: control-mision/internal/service, desc: imports point down}
            - {pkg: control-mision/internal/frontend, desc: imports point down}
            - {pkg: control-mision/internal/app, desc: imports point down}
            - {pkg: control-mision/internal/dev, desc: imports point down}
        store:
          files: ["**/internal/store/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/execution, desc: imports point down}
            - {pkg: control-mision/internal/core, desc: imports point down}
            - {pkg: control-mision/internal/service, desc: imports point down}
            - {pkg: control-mision/internal/frontend, desc: imports point down}
            - {pkg: control-mision/internal/app, desc: imports point down}
            - {pkg: control-mision/internal/dev, desc: imports point down}
        execution:
          files: ["**/internal/execution/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/core, desc: imports point down}
            - {pkg: control-mision/internal/service, desc: imports point down}
            - {pkg: control-mision/internal/frontend, desc: imports point down}
            - {pkg: control-mision/internal/app, desc: imports point down}
            - {pkg: control-mision/internal/dev, desc: imports point down}
        core:
          files: ["**/internal/core/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/service, desc: imports point down}
            - {pkg: control-mision/internal/frontend, desc: imports point down}
            - {pkg: control-mision/internal/app, desc: imports point down}
            - {pkg: control-mision/internal/dev, desc: imports point down}
        # Inside the core, the packages that only read cannot reach those that commit, and only front ends and services
        # use the two at the top. docs/architecture.md has the order.
        core-readers:
          files: ["**/internal/core/{fault,localdata,state,coderepo,schedule}/*.go", "!$test"]
          list-mode: lax
          allow:
            - control-mision/internal/core/fault
            - control-mision/internal/core/localdata
            - control-mision/internal/core/state
            - control-mision/internal/core/coderepo
          deny: [{pkg: control-mision/internal/core, desc: this package only reads}]
        core-writers:
          files: ["**/internal/core/{txn,reconcile,gitsync,command,runs}/*.go", "!$test"]
          deny:
            - {pkg: control-mision/internal/core/status, desc: imports point down}
            - {pkg: control-mision/internal/core/timeline, desc: imports point down}
            - {pkg: control-mision/internal/core/review, desc: imports point down}
            - {pkg: control-mision/internal/core/assist, desc: imports point down}
            - {pkg: control-mision/internal/core/team, desc: imports point down}
            - {pkg: control-mision/internal/core/events, desc: imports point down}
            - {pkg: control-mision/internal/core/setup, desc: imports point down}
        core-top:
          files: ["**/internal/core/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/core/live, desc: imports point down}
            - {pkg: control-mision/internal/core/control, desc: imports point down}
        service:
          files: ["**/internal/service/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/frontend, desc: imports point down}
            - {pkg: control-mision/internal/app, desc: imports point down}
            - {pkg: control-mision/internal/dev, desc: imports point down}
        frontend:
          files: ["**/internal/frontend/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/app, desc: imports point down}
            - {pkg: control-mision/internal/dev, desc: imports point down}
        # Only app may join two front ends. One that is a single package imports nothing under frontend/.
        single-front-ends:
          files: ["**/internal/frontend/**", "!**/internal/frontend/cli/**", "!**/internal/frontend/forge/**", "!$test"]
          deny: &front-ends [{pkg: control-mision/internal/frontend, desc: front ends do not import each other}]
        cli:
          files: ["**/internal/frontend/cli/**", "!$test"]
          list-mode: lax
          allow: [control-mision/internal/frontend/cli/]
          deny: *front-ends
        forge:
          files: ["**/internal/frontend/forge/**", "!$test"]
          list-mode: lax
          allow: [control-mision/internal/frontend/forge$]
          deny: *front-ends
        git:
          files: ["**/*.go", "!**/internal/store/gitrepo/*.go"]
          deny: [{pkg: github.com/go-git, desc: only gitrepo knows git}]
        temporal:
          files: ["**/*.go", "!**/internal/frontend/temporal/*.go", "!**/cmd/mision-temporal/*.go"]
          deny:
            - {pkg: go.temporal.io, desc: the SDK slows every start of mision}
            - {pkg: control-mision/internal/frontend/temporal, desc: the SDK slows every start of mision}
        tests:
          files: ["**/*.go", "!$test", "!**/internal/dev/testbed/**"]
          deny: [{pkg: control-mision/internal/dev/testbed, desc: it is for tests}]
formatters:
  enable: [gofmt, goimports, golines]
  settings:
    goimports: {local-prefixes: [control-mision]}
    golines: {max-len: 120, tab-len: 1, reformat-tags: false, chain-split-dots: false}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
