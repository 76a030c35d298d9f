package project

import (
	"encoding/json"
	"slices"
	"strings"
)

func golang(f folder) toolchain {
	t := toolchain{checks: []namedCommand{{"go-test", "go test ./..."}, {"go-vet", "go vet ./..."}}}
	if f.has("go.sum") && !f.has("vendor/modules.txt") {
		t.install, t.when = []string{"go mod download"}, []string{"go.mod", "go.sum"}
	}
	return t
}

func cargo(f folder) toolchain {
	if !f.has("Cargo.lock") {
		return toolchain{checks: []namedCommand{{"cargo-test", "cargo test"}}}
	}
	return toolchain{
		install: []string{"cargo fetch --locked"},
		when:    []string{"Cargo.lock", "Cargo.toml"},
		checks:  []namedCommand{{"cargo-test", "cargo test --locked"}},
	}
}

func maven(folder) toolchain { return toolchain{checks: []namedCommand{{"maven", "mvn -q test"}}} }

func makefile(f folder) toolchain {
	if !strings.Contains("\n"+f.read("Makefile"), "\ntest:") {
		return toolchain{}
	}
	return toolchain{checks: []namedCommand{{"make-test", "make test"}}}
}

// A packageManager is one of Node's, with the command that installs what its lockfile says and nothing else.
type packageManager struct{ name, lockfile, install string }

var packageManagers = []packageManager{
	{"pnpm", "pnpm-lock.yaml", "pnpm install --frozen-lockfile"},
	{"yarn", "yarn.lock", "yarn install --frozen-lockfile"},
	{"bun", "bun.lock", "bun install --frozen-lockfile"},
	{"bun", "bun.lockb", "bun install --frozen-lockfile"},
	{"npm", "npm-shrinkwrap.json", "npm ci"},
	{"npm", "package-lock.json", "npm ci"},
}

type packageJSON struct {
	Scripts, Dependencies, DevDependencies map[string]string
	PackageManager                         string
}

// manager chooses by the lockfile. Where there are several, package.json may say which counts.
func (p packageJSON) manager(f folder) (packageManager, bool) {
	locked := slices.DeleteFunc(slices.Clone(packageManagers), func(m packageManager) bool { return !f.has(m.lockfile) })
	if len(locked) == 0 {
		return packageManager{name: "npm", install: "npm install --no-package-lock"}, false
	}
	declared := slices.IndexFunc(
		locked,
		func(m packageManager) bool { return strings.HasPrefix(p.PackageManager, m.name+"@") },
	)
	m := locked[max(declared, 0)]
	if m.name == "yarn" && strings.Contains(f.read(m.lockfile), "__metadata:") { // Yarn 2 and later
		m.install = "yarn install --immutable"
	}
	return m, true
}

// buildsOnInstall reports whether installing runs a script that may read any file, as one that compiles the project does.
func (p packageJSON) buildsOnInstall() bool {
	harmless := []string{"husky", "lefthook", "simple-git-hooks", "patch-package", "only-allow"}
	for _, hook := range []string{"preinstall", "install", "postinstall", "prepare"} {
		for step := range strings.SplitSeq(p.Scripts[hook], "&&") {
			if step != "" && !slices.ContainsFunc(harmless, func(tool string) bool { return strings.Contains(step, tool) }) {
				return true
			}
		}
	}
	return false
}

func node(f folder) (t toolchain) {
	var manifest packageJSON
	_ = json.Unmarshal([]byte(f.read("package.json")), &manifest) // what can be read of it is enough
	manager, locked := manifest.manager(f)
	// A member of a workspace is installed from the lockfile above it.
	above := folder{f.files, f.tracked, "."}
	if outer, lockedAbove := manifest.manager(above); !locked && lockedAbove {
		manager.name = outer.name
	} else if locked || len(manifest.Dependencies)+len(manifest.DevDependencies) > 0 {
		t.install = []string{manager.install}
	}
	if !manifest.buildsOnInstall() {
		t.when = []string{"package.json"}
		for _, file := range []string{manager.lockfile, ".npmrc", ".yarnrc.yml", "pnpm-workspace.yaml"} {
			if file != "" && f.has(file) {
				t.when = append(t.when, file)
			}
		}
		if f.hasAny("/patches") {
			t.when = append(t.when, "patches")
		}
	}
	if test := manifest.Scripts["test"]; test != "" && !strings.Contains(test, "no test specified") {
		run := manager.name + " test"
		if manager.name == "bun" { // "bun test" is its own runner
			run = "bun run test"
		}
		t.checks = []namedCommand{{manager.name + "-test", run}}
	}
	return t
}
