package config

import (
	"errors"
	"slices"

	"control-mision/internal/base/document"
)

// SetCommands returns the file with a setup and some checks written in it.
func SetCommands(data []byte, setup Setup, checks Checks) (_ []byte, err error) {
	set := func(values []string, keys ...string) {
		if err == nil && len(values) > 0 {
			data, err = Set(data, document.Texts(values), keys...)
		}
	}
	setText := func(value string, keys ...string) {
		if err == nil && value != "" {
			data, err = Set(data, document.Text(value), keys...)
		}
	}
	setRun := func(command Command, keys ...string) {
		keys = slices.Concat(keys, []string{"run"})
		if script, ok := command.Script(); ok {
			setText(script, keys...)
		} else {
			set(command.Run, keys...)
		}
	}
	setRun(setup.Command, "setup")
	set(setup.When, "setup", "when")
	set(setup.Copy, "setup", "copy")
	for _, check := range checks {
		setRun(check.Command, "checks", check.Name)
		set(check.Types, "checks", check.Name, "types")
		setText(check.Dir, "checks", check.Name, "dir")
	}
	return data, err
}

// Set returns the file with a value at a path of keys, and every other line as it was.
func Set(data []byte, value *document.Node, keys ...string) ([]byte, error) {
	doc, problems := document.ParseYAML(data, Keys)
	if doc == nil {
		return nil, errors.New(problems.In(Path).Errors()[0].String())
	}
	root := doc.Root.Clone()
	at, key := root, keys[0]
	if i := Keys.Find(root, key); i >= 0 && Keys.Rank(key) >= 0 {
		key = root.Fields[i].Key
	}
	for _, next := range keys[1:] {
		if section := at.Get(key); section == nil || section.Kind != document.Map {
			at.Set(key, &document.Node{Kind: document.Map})
		}
		at, key = at.Get(key), next
	}
	at.Set(key, value)
	data, _, err := doc.Rewrite(root)
	return data, err
}
