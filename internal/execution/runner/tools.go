package runner

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/execution/filetool"
	"control-mision/internal/store/secret"
)

// A tool is one that the built-in loop offers.
type tool struct {
	name, purpose string
	parameters    []parameter
	run           func(context.Context, arguments) (string, error)
}

type parameter struct {
	name     string
	required bool
	Type     string   `json:"type"`
	Purpose  string   `json:"description,omitempty"`
	Choices  []string `json:"enum,omitempty"`
}

func required(name, purpose string) parameter {
	return parameter{name: name, required: true, Type: "string", Purpose: purpose}
}

func optional(name, kind, purpose string) parameter {
	return parameter{name: name, Type: kind, Purpose: purpose}
}

// arguments are all held as text, since small models write 10 and "10" alike.
type arguments map[string]string

// number is 0 for an argument that is missing or is no number.
func (a arguments) number(name string) int {
	n, _ := strconv.Atoi(a[name])
	return n
}

type toolset struct {
	tools []tool
	// room bounds one result, in bytes.
	room  int
	files filetool.Folder
}

// maxResult is the room of a result in a large context.
const maxResult = 32 << 10

func newToolset(job Job, root *os.Root) toolset {
	set := toolset{room: maxResult}
	if tokens := job.Partner.ContextTokens; tokens > 0 {
		set.room = min(set.room, tokens*bytesPerToken/4)
	}
	set.files = filetool.Folder{Root: root, Dir: job.Dir, Room: set.room}
	files, g, box := set.files, job.grant(), job.Toolbox
	offer := func(
		when bool, name, purpose string, run func(context.Context, arguments) (string, error), parameters ...parameter,
	) {
		if when {
			set.tools = append(set.tools, tool{name, purpose, parameters, run})
		}
	}
	path := required("path", "Relative to the project's top")
	under := optional("path", "string", "A folder; by default the whole project")
	line := optional("line", "integer", "The line to start at")
	offer(g.has(canRead), "read", "Read a text file.", func(ctx context.Context, a arguments) (string, error) {
		return files.Read(ctx, a["path"], a.number("line"))
	}, path, line)
	offer(g.has(canList), "list", "List the files under a folder.",
		func(ctx context.Context, a arguments) (string, error) { return files.List(ctx, a["path"]) }, under)
	offer(g.has(canSearch), "search", "Find lines in files.", func(ctx context.Context, a arguments) (string, error) {
		return files.Search(ctx, a["pattern"], a["path"])
	}, required("pattern", "A regular expression"), under)
	offer(g.has(canEdit), "edit", "Replace text in a file.", func(_ context.Context, a arguments) (string, error) {
		return files.Edit(a["path"], a["old"], a["new"])
	}, path, required("old", "Exact text that occurs once"), required("new", ""))
	offer(g.has(canWrite), "write", "Create or replace a file.", func(_ context.Context, a arguments) (string, error) {
		return files.Write(a["path"], a["content"])
	}, path, required("content", ""))
	offer(g.has(canWrite), "delete", "Delete a file.", func(_ context.Context, a arguments) (string, error) {
		return files.Remove(a["path"])
	}, path)

	commands := shell{job, g}
	offer(g.has(canShell), "shell", "Run a command with sh, at the project's top.", commands.runScript,
		required("command", ""))
	offer(!g.has(canShell), "run", "Run one of these commands: "+strings.Join(g.commandLines(), ", "),
		commands.runAllowed, required("command", ""))

	check := required("name", "")
	check.Choices = box.Checks
	offer(box.Check != nil && len(box.Checks) > 0, "check",
		"Run one of the project's checks.", func(ctx context.Context, a arguments) (string, error) {
			if !slices.Contains(box.Checks, a["name"]) {
				return "", fmt.Errorf("there is no check %s; use one of: %s",
					document.Quote(a["name"]), strings.Join(box.Checks, ", "))
			}
			output, passed, err := box.Check(ctx, a["name"])
			verdict := "failed"
			if passed {
				verdict = "passed"
			}
			return strings.TrimSpace(verdict + "\n" + output), err
		}, check)
	offer(box.ReadDoc != nil, "doc",
		"Read one of the team's documents or skills.", func(_ context.Context, a arguments) (string, error) {
			text, err := box.ReadDoc(a["name"], a["section"])
			return filetool.Page(text, a.number("line"), set.room), err
		}, required("name", ""), optional("section", "string", "A heading"), line)
	offer(box.Send != nil, "send",
		"Send a message to an agent or a person.", func(_ context.Context, a arguments) (string, error) {
			return "sent", box.Send(a["to"], secret.Mask(a["text"]))
		}, required("to", ""), required("text", ""))
	return set
}

// A toolSpec describes a tool, in the form that both APIs take.
type toolSpec struct {
	Type     string `json:"type"`
	Function struct {
		Name       string `json:"name"`
		Purpose    string `json:"description"`
		Parameters struct {
			Type       string               `json:"type"`
			Properties map[string]parameter `json:"properties"`
			Required   []string             `json:"required,omitempty"`
		} `json:"parameters"`
	} `json:"function"`
}

func (set toolset) specs() (specs []toolSpec) {
	for _, t := range set.tools {
		spec := toolSpec{Type: "function"}
		spec.Function.Name, spec.Function.Purpose = t.name, t.purpose
		schema := &spec.Function.Parameters
		schema.Type, schema.Properties = "object", map[string]parameter{}
		for _, p := range t.parameters {
			schema.Properties[p.name] = p
			if p.required {
				schema.Required = append(schema.Required, p.name)
			}
		}
		specs = append(specs, spec)
	}
	return specs
}

// call runs a tool. An error is for the model to read and correct.
func (set toolset) call(ctx context.Context, name, object string) (string, error) {
	var names []string
	for _, t := range set.tools {
		names = append(names, t.name)
	}
	i := slices.Index(names, name)
	if i < 0 {
		return "", fmt.Errorf("there is no tool %s; use one of: %s", document.Quote(name), strings.Join(names, ", "))
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal([]byte(object), &given); err != nil {
		return "", fmt.Errorf("the arguments are not a JSON object: %w", err)
	}
	args := arguments{}
	for _, p := range set.tools[i].parameters {
		var text string
		if raw := given[p.name]; raw == nil || string(raw) == "null" {
			if p.required {
				return "", fmt.Errorf("%s needs the argument %q", name, p.name)
			}
		} else if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		args[p.name] = text
	}
	text, err := set.tools[i].run(ctx, args)
	if extra := len(text) - set.room; extra > 0 {
		// Both ends stay: a check's first error is at one, and its summary at the other.
		text = fmt.Sprintf("%s\n(%d bytes left out)\n%s", text[:set.room/2], extra, text[len(text)-set.room/2:])
	}
	return strings.ToValidUTF8(text, "\uFFFD"), err
}
