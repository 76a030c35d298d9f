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
      exclude-functions: ["(*os.File).Close", "(io.Closer).Close", "(io.ReadCloser).Close", os.RemoveAll, golang.org/x/sys/unix.Close]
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
        text:
          files: ["**/internal/{document,spanish}/*.go", "!$test"]
          deny: [{pkg: control-mision, desc: the text layer imports no other}]
        rules:
          files: ["**/internal/{config,mission,workflow,agent,skill,persona,prompt,message,partner,plan,metrics,report,importer,bundle,pack,budget,outcome,filename,intent,project}/*.go", "!$test"]
          deny:
            - {pkg: os/exec, desc: rules are given bytes or an fs.FS}
            - {pkg: control-mision/internal/workspace, desc: imports point down}
            - {pkg: control-mision/internal/history, desc: imports point down}
            - {pkg: control-mision/internal/gitrepo, desc: imports point down}
            - {pkg: control-mision/internal/runner, desc: imports point down}
            - {pkg: control-mision/internal/trust, desc: imports point down}
            - {pkg: control-mision/internal/secret, desc: imports point down}
            - {pkg: control-mision/internal/checkout, desc: imports point down}
            - {pkg: control-mision/internal/workdir, desc: imports point down}
            - {pkg: control-mision/internal/proof, desc: imports point down}
        below-the-core:
          files: ["**/internal/{config,mission,workflow,agent,skill,persona,prompt,message,partner,plan,metrics,report,importer,bundle,pack,budget,outcome,filename,intent,project,workspace,history,gitrepo,runner,trust,secret,checkout,workdir,proof,stale,treemerge}/*.go", "!$test"]
          deny: [{pkg: control-mision/internal/control, desc: imports point down}]
        below-the-loops:
          files: ["**/internal/**/*.go", "!**/internal/{cli,web,api,mcp,telegram,gitea,temporal,daemon,dispatch}/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/daemon, desc: imports point down}
            - {pkg: control-mision/internal/dispatch, desc: imports point down}
        below-the-doors:
          files: ["**/internal/**/*.go", "!**/internal/{cli,web,api,mcp,telegram,gitea,temporal}/**", "!$test"]
          deny:
            - {pkg: control-mision/internal/cli, desc: imports point down}
            - {pkg: control-mision/internal/web, desc: imports point down}
            - {pkg: control-mision/internal/api, desc: imports point down}
            - {pkg: control-mision/internal/mcp, desc: imports point down}
            - {pkg: control-mision/internal/telegram, desc: imports point down}
            - {pkg: control-mision/internal/gitea, desc: imports point down}
        git:
          files: ["**/*.go", "!**/internal/gitrepo/*.go"]
          deny: [{pkg: github.com/go-git, desc: only gitrepo knows git}]
        temporal:
          files: ["**/*.go", "!**/internal/temporal/*.go", "!**/cmd/mision-temporal/*.go"]
          deny:
            - {pkg: go.temporal.io, desc: the SDK slows every start of mision}
            - {pkg: control-mision/internal/temporal, desc: the SDK slows every start of mision}
        tests:
          files: ["**/*.go", "!$test"]
          deny: [{pkg: control-mision/internal/testbed, desc: it is for tests}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports: {local-prefixes: [control-mision]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
