package proof

import (
	"bytes"
	"encoding/json"
	"maps"
	"path"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/rules/config"
	"control-mision/internal/store/gitrepo"
)

var (
	// testFiles are where the usual languages keep tests, and what tests compare with.
	testFiles = config.Patterns{
		"*_test.*", "*_tests.*", "test_*.*", "*.test.*", "*.spec.*", "*_spec.*", "*-test.*", "test-*.*", "test.*", "tests.*",
		"*Test.*", "*Tests.*", "*.snap", "*.feature", "*.bats",
		"test", "tests", "spec", "__tests__", "__snapshots__", "testdata", "e2e",
	}
	// testSettings are the files that say which tests and linters run, and how. A new one counts too.
	testSettings = config.Patterns{
		"Makefile", "makefile", "GNUmakefile", "*.mk", "justfile", "Justfile", "Taskfile.y*ml", "Rakefile",
		"conftest.py", "pytest.ini", "tox.ini", "noxfile.py", ".coveragerc",
		"{jest,vitest,playwright,cypress,ava,karma}.conf*", ".mocharc*", ".taprc", ".nycrc*",
		".rspec", "nextest.toml", "**/.cargo/config*", "phpunit.xml*",
		".golangci.*", ".eslintrc*", ".eslintignore", "eslint.config.*", "biome.json*", ".prettierignore", ".prettierrc*",
		"{,.}ruff.toml", ".flake8", "{,.}pylintrc", "{,.}mypy.ini", "{,.}clippy.toml", ".rubocop.yml",
	}
	// testSections are for files in which only a part is about tests. Each function returns that part.
	testSections = map[string]func(data []byte) []byte{
		"package.json":     packageScripts,
		"pyproject.toml":   pytestSections,
		"setup.cfg":        pytestSections,
		"Cargo.toml":       linesAboutTests,
		"pom.xml":          linesAboutTests,
		"build.gradle":     linesAboutTests,
		"build.gradle.kts": linesAboutTests,
	}
)

// ChangedTests lists the files by which a change could pass its checks without being right: tests that were there and
// are edited or deleted, and the files that define a check.
func ChangedTests(repo *gitrepo.Repo, from, to gitrepo.ID, checks config.Checks) (files []string, err error) {
	changes, err := repo.Diff(from, to, "")
	if err != nil || len(changes) == 0 {
		return nil, err
	}
	// A blob that is too large to read is treated as empty.
	content := func(entry gitrepo.Entry) (data []byte) {
		if entry.IsFile() {
			data, _ = repo.Blob(entry.ID)
		}
		return data
	}
	scripts := scriptsOf(checks, func(file string) []byte {
		entry, _ := repo.Find(from, file) // one that cannot be found names no script
		return content(entry)
	})
	for _, change := range changes {
		existed := change.Before.ID != ""
		section := testSections[path.Base(change.Path)]
		if path.Ext(change.Path) == ".rs" {
			section = rustTests
		}
		switch {
		case existed && testFiles.Match(change.Path),
			testSettings.Match(change.Path),
			slices.Contains(scripts, change.Path),
			existed && section != nil && sectionChanged(section(content(change.Before)),
				section(content(change.After)), change.Path):
			files = append(files, change.Path)
		}
	}
	return files, nil
}

// sectionChanged reports whether a file's test section was edited. The first tests in a Rust file are new tests, not an
// edit.
func sectionChanged(before, after []byte, file string) bool {
	return !bytes.Equal(before, after) && (len(before) > 0 || path.Ext(file) != ".rs")
}

func packageScripts(data []byte) []byte {
	var parts struct {
		Scripts          map[string]string
		Jest, Mocha, Ava json.RawMessage
	}
	if json.Unmarshal(data, &parts) != nil {
		return data
	}
	text, _ := json.Marshal(parts) // it was just read
	return text
}

var pytestSection = document.Pattern(`(?m)^\[tool[.:]pytest.*\n(?:[^\[\n].*\n?|\n)*`)

func pytestSections(data []byte) []byte {
	return bytes.Join(bytes.Fields(bytes.Join(pytestSection().FindAll(data, -1), nil)), nil)
}

var lineAboutTests = document.Pattern(`(?im)^.*(?:test|harness|surefire|exclude|members|required-features).*$`)

func linesAboutTests(data []byte) []byte { return bytes.Join(lineAboutTests().FindAll(data, -1), nil) }

func rustTests(data []byte) []byte {
	_, tests, _ := bytes.Cut(data, []byte("#[cfg(test)]"))
	return tests
}

// scriptsOf lists the files that the checks run: by themselves, or through a Makefile or the scripts of a package.json.
func scriptsOf(checks config.Checks, read func(file string) []byte) (files []string) {
	for _, check := range checks {
		commands := []string{check.String()}
		if strings.Contains(check.String(), "make") {
			commands = append(commands, string(read(path.Join(check.Dir, "Makefile"))))
		}
		var manifest struct{ Scripts map[string]string }
		_ = json.Unmarshal(read(path.Join(check.Dir, "package.json")), &manifest) // most projects have none
		for _, name := range slices.Sorted(maps.Keys(manifest.Scripts)) {
			if strings.Contains(name, "test") || slices.Contains(strings.Fields(check.String()), name) {
				commands = append(commands, manifest.Scripts[name])
			}
		}
		for _, match := range scriptCall().FindAllStringSubmatch(strings.Join(commands, "\n"), -1) {
			files = append(files, path.Join(check.Dir, match[1]+match[2]))
		}
	}
	return files
}

// scriptCall matches a file that is run: after an interpreter, or as a path at the start of a command.
var scriptCall = document.Pattern(
	`(?m)\b(?:sh|bash|zsh|node|tsx|python[\d.]*|ruby|perl|php|source)(?: +-\S+)* +([\w./-]+)|` +
		`(?:^|[;&|]\s*|\t@?)([\w.-]*/[\w./-]+)`,
)
