package manual

import (
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	templates "control-mision"
	"control-mision/internal/base/document"
	"control-mision/internal/dev/testbed"
	"control-mision/internal/dev/testbed/source"
	"control-mision/internal/rules/config"
)

// An explanation is a paragraph of the config that "mision init" writes.
type explanation struct {
	prose, yaml []string
	// example is set where the key is commented out, as it has no default.
	example bool
}

var topKey = regexp.MustCompile(`^(# )?([a-z_]+):( |$)`)

func template(t *testing.T) []byte {
	data, err := templates.Files.ReadFile(config.Path)
	testbed.Must(t, err)
	return data
}

func explanations(t *testing.T) (keys []string, explained map[string]*explanation) {
	explained = map[string]*explanation{}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(string(template(t))), "\n\n") {
		e := &explanation{}
		for line := range strings.SplitSeq(paragraph, "\n") {
			if match := topKey.FindStringSubmatch(line); match != nil && config.Keys.Rank(match[2]) >= 0 {
				keys, explained[match[2]], e.example = append(keys, match[2]), e, match[1] != ""
			} else if len(e.yaml) == 0 {
				e.prose = append(e.prose, markdown(strings.TrimPrefix(line, "# ")))
				continue
			}
			e.yaml = append(e.yaml, strings.TrimPrefix(line, "# "))
		}
	}
	return keys, explained
}

func code(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }

// The reader says which keys there are, and the file that "mision init" writes says what they mean.
func TestTheConfigReferenceIsCurrent(t *testing.T) {
	settings := source.Settings(source.Load(t, "control-mision/internal/rules/config")["config"])
	keys, explained := explanations(t)
	for _, key := range config.Keys.Names() {
		if explained[key] == nil || !slices.ContainsFunc(settings, func(s source.Setting) bool { return s.Path[0] == key }) {
			t.Fatalf("%s does not explain %q, or no value of it is ever refused", config.Path, key)
		}
	}
	var out strings.Builder
	for _, key := range keys {
		e, caption := explained[key], "Default"
		if e.example {
			caption = "Example"
		} else if key == "format" || key == "branch" || key == "sandbox" {
			caption = "As `mision init` writes it"
		}
		var inner []string
		var also string
		for _, s := range settings {
			aliases := ""
			if len(s.Aliases) > 0 {
				aliases = " (or " + code(s.Aliases) + ")"
			}
			if s.Path[0] == key && len(s.Path) == 1 && aliases != "" {
				also = "Also written " + code(s.Aliases) + ". "
			} else if s.Path[0] == key && len(s.Path) > 1 {
				inner = append(inner, code([]string{strings.Join(s.Path[1:], ".")})+aliases)
			}
		}
		if len(inner) > 0 {
			also += "Its keys are " + strings.Join(inner, ", ") + ". "
		}
		fmt.Fprintf(&out, "## %s\n\n", key)
		if len(e.prose) > 0 {
			out.WriteString(strings.Join(e.prose, "\n") + "\n\n")
		}
		fmt.Fprintf(&out, "%s%s:\n\n```yaml\n%s\n```\n\n", also, caption, strings.Join(e.yaml, "\n"))
	}
	expectGenerated(t, "config-reference.md", strings.TrimSuffix(out.String(), "\n"))
}

func TestWhatTheReferenceCallsDefaultsAreSo(t *testing.T) {
	written, problems := config.Parse(template(t))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	bare, _ := config.Parse([]byte("format: 1\nbranch: main\nbase: main\n"))
	written.CoordinatorAt = document.Top
	bare.Sandbox = config.SandboxAuto // the reference gives it as what init writes
	if !reflect.DeepEqual(written, bare) {
		t.Fatalf("written: %+v\ndefault: %+v", written, bare)
	}
}
