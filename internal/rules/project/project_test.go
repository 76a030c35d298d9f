package project

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"control-mision/internal/rules/config"
)

type files = map[string]string

func disk(content files) fstest.MapFS {
	fsys := fstest.MapFS{}
	for name, text := range content {
		fsys[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return fsys
}

// summary writes a proposal as it reads back from the config.
func summary(t *testing.T, p Proposal) string {
	data, err := config.SetCommands([]byte("format: 1\n"), p.Setup, p.Checks)
	c, problems := config.Parse(data)
	if err != nil || len(problems) > 0 {
		t.Fatalf("%v %v\n%s", err, problems, data)
	}
	parts := []string{fmt.Sprint(c.Setup.String(), " ", c.Setup.When)}
	for _, check := range c.Checks {
		parts = append(parts, strings.TrimSpace(check.Dir+" "+check.Name+": "+check.String()))
	}
	return strings.Join(parts, " | ")
}

func TestWhatIsProposed(t *testing.T) {
	const node = `{"scripts": {"test": "vitest"}, "devDependencies": {"vitest": "3"}}`
	const goChecks = "go-test: go test ./... | go-vet: go vet ./..."
	for want, content := range map[string]files{
		" []": {
			"package.json": `{"scripts": {"test": "echo \"Error: no test specified\""}}`, "examples/a/go.mod": "",
		},
		" [] | " + goChecks:                             {"go.mod": "", "go.sum": "", "vendor/modules.txt": ""},
		"go mod download [go.mod go.sum] | " + goChecks: {"go.mod": "", "go.sum": ""},

		"npm ci [package-lock.json package.json] | npm-test: npm test": {
			"package.json": "\ufeff" + node, "package-lock.json": "",
		},
		"npm install --no-package-lock [package.json] | npm-test: npm test": {"package.json": node},
		"npm ci [] | npm-test: npm test": {
			"package.json": `{"scripts": {"test": "jest", "prepare": "husky && tsc"}}`, "package-lock.json": "",
		},
		"pnpm install --frozen-lockfile [package.json pnpm-lock.yaml] | pnpm-test: pnpm test": {
			"package.json": node, "pnpm-lock.yaml": "", "packages/a/package.json": node},
		"pnpm install --frozen-lockfile [package.json pnpm-lock.yaml] | packages/a packages-a-pnpm-test: pnpm test": {
			"package.json": "{}", "pnpm-lock.yaml": "", "packages/a/package.json": node},
		"yarn install --frozen-lockfile [package.json yarn.lock] | yarn-test: yarn test": {
			"package.json": node, "yarn.lock": "# yarn lockfile v1",
		},
		"yarn install --immutable [package.json yarn.lock] | yarn-test: yarn test": {
			"package.json": node, "yarn.lock": "__metadata:\n",
		},

		"cargo fetch --locked [Cargo.lock Cargo.toml] | cargo-test: cargo test --locked": {
			"Cargo.toml": "", "Cargo.lock": "", "core/Cargo.toml": "",
		},

		"uv sync --locked --extra test [pyproject.toml uv.lock] | pytest: uv run --no-sync pytest": {
			"pyproject.toml": "[project.optional-dependencies]\ntest = ['pytest']\n", "uv.lock": `name = "pytest"`},
		"python3 -m venv .venv && .venv/bin/pip install --quiet -e . 'mock>=5' pytest [pyproject.toml] | pytest: .venv/bin/python -m pytest": {
			"pyproject.toml":  "[build-system]\nrequires = []\n[dependency-groups]\ntest = [{include-group = 'x'}, 'mock>=5']\n",
			"tests/test_a.py": ""},
		"python3 -m venv .venv && .venv/bin/pip install --quiet -r requirements.txt pytest [*requirements*] | pytest: .venv/bin/python -m pytest": {
			"requirements.txt": "", "test_a.py": ""},
		" [] | pytest: python3 -m pytest": {"pytest.ini": ""},

		"(cd 'my web' && npm ci) [package-lock.json package.json] | api api-go-test: go test ./... | api api-go-vet: go vet ./... | my web my web-npm-test: npm test": {
			"api/go.mod": "", "my web/package.json": node, "my web/package-lock.json": ""},
	} {
		if got := summary(t, Propose(disk(content), slices.Collect(maps.Keys(content)))); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestIgnoredFiles(t *testing.T) {
	content := files{
		"package.json": `{"dependencies": {"a": "1"}}`, "package-lock.json": "", ".env": "", ".env.local": "",
		".worktreeinclude": "\ufeff# mine\r\n.env\r\n\r\nconfig/*.key \r\n../outside\r\n",
	}
	p := Propose(disk(content), []string{"package.json"})
	if got := fmt.Sprint(p.Setup.Run, p.Setup.Copy,
		p.NotCopied); got != "[npm install --no-package-lock] [.env config/*.key] [.env.local]" {
		t.Errorf("a lockfile that git ignores is in no fresh checkout, and only what is listed is copied: %s", got)
	}
}

func TestWhetherAFolderHasCode(t *testing.T) {
	for file, want := range map[string]bool{
		"cmd/app/main.go": true, "invoices/march.pdf": false, "hooks/on-complete.sh": false, ".obsidian/plugin.js": false,
	} {
		if HasCode(disk(files{file: ""}), []string{"hooks"}) != want {
			t.Errorf("with %s: want %v", file, want)
		}
	}
}
