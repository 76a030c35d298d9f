package project

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// pyproject has the parts of a pyproject.toml that say how to install a project with what its tests need.
type pyproject struct {
	BuildSystem *struct{} `toml:"build-system"`
	Project     struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string][]requirement `toml:"dependency-groups"`
}

// A requirement is an item of a dependency group. One that includes another group is a table, and is left empty.
type requirement string

func (r *requirement) UnmarshalTOML(data []byte) error {
	var item struct{ Value string }
	if toml.Unmarshal(append([]byte("value = "), data...), &item) == nil {
		*r = requirement(item.Value)
	}
	return nil
}

// forTests are the usual names of the extra, the group or the file that has what tests need, the narrowest first.
var forTests = []string{"test", "tests", "testing", "dev"}

func firstForTests[T ~string](lists map[string][]T) string {
	for _, name := range forTests {
		if len(lists[name]) > 0 {
			return name
		}
	}
	return ""
}

func python(f folder) toolchain {
	var manifest pyproject
	// What can be read of it is enough.
	_ = toml.NewDecoder(strings.NewReader(f.read("pyproject.toml"))).EnableUnmarshalerInterface().Decode(&manifest)
	extra, group := firstForTests(manifest.Project.Extras), firstForTests(manifest.Groups)
	settings := f.read("pyproject.toml") + f.read("setup.cfg") + f.read("tox.ini")
	hasTests := strings.Contains(settings, "pytest") || f.has("pytest.ini") || f.hasAny("test_*.py", "*_test.py")

	var t toolchain
	var pytest string
	switch {
	case f.has("uv.lock"):
		sync := "uv sync --locked"
		if extra != "" {
			sync += " --extra " + extra
		}
		if group != "" && group != "dev" {
			sync += " --group " + group
		}
		t = toolchain{install: []string{sync}, when: []string{"uv.lock", "pyproject.toml"}}
		pytest = "uv run --no-sync pytest"
		if !strings.Contains(f.read("uv.lock"), `name = "pytest"`) {
			pytest = "uv run --no-sync --with pytest pytest"
		}
	case f.has("poetry.lock"):
		// By default Poetry keeps the environment elsewhere, where one run could change it for the next.
		t = toolchain{
			install: []string{"env POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"},
			when:    []string{"poetry.lock", "pyproject.toml"},
		}
		pytest = ".venv/bin/python -m pytest"
	default:
		t, pytest = withPip(f, manifest, extra, group, hasTests)
	}
	if hasTests {
		t.checks = []namedCommand{{"pytest", pytest}}
	}
	return t
}

// withPip installs in an environment of the checkout's own. The user's would test their checkout, not this one.
func withPip(f folder, manifest pyproject, extra, group string, hasTests bool) (t toolchain, pytest string) {
	var wanted []string
	if manifest.BuildSystem != nil || f.has("setup.py") || f.has("pyproject.toml") && f.hasAny("/src/**/*.py") {
		project := "."
		if extra != "" {
			project = ".[" + extra + "]"
		}
		wanted = append(wanted, "-e", project)
	} else {
		wanted = slices.Concat(manifest.Project.Dependencies, manifest.Project.Extras[extra])
	}
	for _, item := range manifest.Groups[group] {
		if item != "" {
			wanted = append(wanted, string(item))
		}
	}
	lists := requirementFiles(f)
	for _, file := range lists {
		wanted = append(wanted, "-r", file)
	}
	if len(wanted) == 0 {
		return toolchain{}, "python3 -m pytest"
	}
	if hasTests && !slices.Contains(wanted, "pytest") {
		wanted = append(wanted, "pytest")
	}
	for i, word := range wanted {
		wanted[i] = quote(word)
	}
	t.install = []string{"python3 -m venv .venv", ".venv/bin/pip install --quiet " + strings.Join(wanted, " ")}
	t.when = slices.DeleteFunc(
		[]string{"pyproject.toml", "setup.py", "setup.cfg"},
		func(file string) bool { return !f.has(file) },
	)
	if len(lists) > 0 {
		t.when = append(t.when, "*requirements*")
	}
	return t, ".venv/bin/python -m pytest"
}

// requirementFiles lists the project's own, and the first of those for tests.
func requirementFiles(f folder) (files []string) {
	if f.has("requirements.txt") {
		files = append(files, "requirements.txt")
	}
	for _, name := range forTests {
		for _, file := range []string{"requirements-" + name + ".txt", "requirements_" + name + ".txt",
			name + "-requirements.txt", "requirements/" + name + ".txt"} {
			if f.has(file) {
				return append(files, file)
			}
		}
	}
	return files
}
