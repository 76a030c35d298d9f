package config

import (
	"path"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A SandboxMode says whether agent programs, the setup and the checks run in a sandbox.
type SandboxMode string

// The modes.
const (
	// SandboxAuto uses one where the machine has one.
	SandboxAuto SandboxMode = "auto"
	// SandboxRequired runs nothing where the machine has none.
	SandboxRequired SandboxMode = "required"
	SandboxOff      SandboxMode = "off"
)

// On reports whether the mode asks for a sandbox.
func (m SandboxMode) On() bool { return m == SandboxAuto || m == SandboxRequired }

// SandboxPaths adjust what a sandbox shows. Each path is absolute, or starts with "~/".
type SandboxPaths struct{ Read, Write, Hide []string }

var (
	sandboxModes = document.NewVocabulary(
		term{Name: string(SandboxAuto), Aliases: []string{"automatico"}},
		term{Name: string(SandboxRequired), Aliases: []string{"obligatorio"}},
		term{Name: string(SandboxOff), Aliases: []string{"false", "no"}})
	sandboxPathKeys = document.NewVocabulary(
		term{Name: "read", Aliases: []string{"leer"}},
		term{Name: "write", Aliases: []string{"escribir"}},
		term{Name: "hide", Aliases: []string{"ocultar"}})
)

func (r *reader) sandbox(fields map[string]document.Field, c *Config) {
	c.Sandbox = SandboxMode(r.Choice(fields["sandbox"], sandboxModes))
	keys := r.Section(fields["sandbox_paths"], sandboxPathKeys)
	c.SandboxPaths = SandboxPaths{
		Read:  r.sandboxPaths(keys["read"]),
		Write: r.sandboxPaths(keys["write"]),
		Hide:  r.sandboxPaths(keys["hide"]),
	}
}

func (r *reader) sandboxPaths(f document.Field) (paths []string) {
	for _, text := range r.Texts(f) {
		clean := path.Clean(text)
		switch {
		case clean == "/" || clean == "~":
			r.Invalid(f, i18n.Textf("%s is too much", document.Quote(text)), "name the files or folders in it, as in ~/.npmrc")
		case !path.IsAbs(clean) && !strings.HasPrefix(clean, "~/"):
			r.Invalid(f, i18n.Textf("%s is not a whole path", document.Quote(text)), "start it with / or ~/, as in ~/.npmrc")
		case strings.ContainsAny(clean, "*$"):
			r.Invalid(f, i18n.Textf("%s has a pattern or a variable, and neither is expanded", document.Quote(text)),
				"name one file or folder, as in ~/.npmrc")
		}
		paths = append(paths, clean)
	}
	return paths
}
