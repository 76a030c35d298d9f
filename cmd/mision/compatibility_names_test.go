//go:build unix

package main

import (
	"os"
	"path"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/e2e"
	"control-mision/internal/rules/message"
	"control-mision/internal/rules/mission"
	"control-mision/internal/rules/partner"
	"control-mision/internal/surface"
)

// excusedNames are the added names that the stored workspace does not use, by reason.
var excusedNames = map[string]string{
	"the config has this key once, and the workspace spells it in English": `
config = preparacion
config merge = metodo
config sandbox_paths = escribir leer ocultar
config setup = command copiar cuando orden`,
	`it is a third spelling of "run", and the two repositories use the other two`: `
config repos.NAME.setup = command`,
}

func TestTheSecondStoredWorkspaceUsesEveryAddedName(t *testing.T) {
	t.Parallel()
	list, err := os.ReadFile(mergesAndChecklists.file("names.txt"))
	testbed.Must(t, err)
	added := surface.Parse(string(list))
	if unknown := added.Without(surface.Recorded()); len(added) == 0 || len(unknown) > 0 {
		t.Fatalf("the list is empty, or has names that are not in surface.txt:\n%s", unknown)
	}

	unused := added.Without(storedNames(mergesAndChecklists.restore(t)))
	for reason, names := range excusedNames {
		excused := surface.Parse(names)
		if needless := excused.Without(unused); len(needless) > 0 {
			t.Errorf("these do not need the excuse that %s:\n%s", reason, needless)
		}
		unused = unused.Without(excused)
	}
	if len(unused) > 0 {
		t.Errorf("the workspace does not use these:\n%s", unused)
	}
}

// A yamlMap is a YAML mapping, with its keys as they are written.
type yamlMap = map[string]any

// storedNames finds the names that a workspace's commits and files use, under their places in surface.txt.
func storedNames(ws e2e.Workspace) surface.Surface {
	names := surface.Surface{}
	names.Add("commit trailers", strings.Fields(ws.Git("log", "--format=%(trailers:only,keyonly)"))...)
	addConfigKeys(names, nil, readYAML(ws, "control-mision/config.yaml"))
	for file := range strings.SplitSeq(ws.Git("ls-files", "-z"), "\x00") {
		switch {
		case path.Base(file) == "mision.md":
			addMissionKeys(names, readYAML(ws, file))
		case path.Base(file) == "partner.yaml":
			for key, value := range readYAML(ws, file) {
				names.Add("file partner keys", partner.Keys.Lookup(key))
				if key == "kind" {
					names.Add("file partner kinds", partner.Kinds.Lookup(value.(string)))
				}
			}
		case path.Base(path.Dir(file)) == "mensajes" && path.Ext(file) == ".md":
			for key, value := range readYAML(ws, file) {
				if message.Keys.Lookup(key) == "tipo" {
					names.Add("file message kinds", message.Kinds.Lookup(value.(string)))
				}
			}
		}
	}
	return names
}

// readYAML reads a YAML file, or the frontmatter of a markdown file.
func readYAML(ws e2e.Workspace, file string) (keys yamlMap) {
	ws.T.Helper()
	text, _, _ := strings.Cut(ws.Read(file), "\n---\n")
	testbed.Must(ws.T, yaml.Unmarshal([]byte(text), &keys))
	return keys
}

func addMissionKeys(names surface.Surface, frontmatter yamlMap) {
	for key, value := range frontmatter {
		names.Add("file mission keys", mission.Keys.Lookup(key))
		if mission.Keys.Lookup(key) != "subtareas" {
			continue
		}
		for _, subtask := range value.([]any) {
			for key := range subtask.(yamlMap) {
				names.Add("file subtask keys", mission.SubtaskKeys.Lookup(key))
			}
		}
	}
}

// addConfigKeys adds the keys of the config's section at a path, and of the sections in it. The keys keep their
// spelling, while a path is in English, with NAME for a name that the user chose.
func addConfigKeys(names surface.Surface, at []string, section yamlMap) {
	for key, value := range section {
		names.Add(strings.TrimSpace("config "+strings.Join(at, ".")), key)
		inner, isSection := value.(yamlMap)
		if !isSection {
			continue
		}
		switch key {
		case "repos":
			addNamedSections(names, append(at, "repos"), inner)
		case "checks", "comprobaciones":
			addNamedSections(names, append(at, "checks"), inner)
		case "preparacion":
			addConfigKeys(names, append(at, "setup"), inner)
		default:
			addConfigKeys(names, append(at, key), inner)
		}
	}
}

func addNamedSections(names surface.Surface, at []string, sections yamlMap) {
	for _, section := range sections {
		addConfigKeys(names, append(at, "NAME"), section.(yamlMap))
	}
}
