// Package partner reads partner files: what does an agent's work, and at what cost.
package partner

import (
	"net/url"
	"slices"
	"strings"

	"control-mision/internal/base/document"
	"control-mision/internal/base/i18n"
)

// A partner is described by File, in a folder of its name under Dir.
const (
	Dir  = "control-mision/partners"
	File = "partner.yaml"
)

// Kind is how a partner is reached.
type Kind string

// The kinds.
const (
	Claude   Kind = "claude"
	Gemini   Kind = "gemini"
	Codex    Kind = "codex"
	OpenCode Kind = "opencode"
	ACP      Kind = "acp"
	Ollama   Kind = "ollama"
	OpenAI   Kind = "openai"
	Command  Kind = "command"
	Outbox   Kind = "outbox"
	Human    Kind = "human"
)

// CommandLine reports whether the kind is an agent program that mision drives. Except for ACP, the program has
// the kind's name.
func (k Kind) CommandLine() bool {
	return slices.Contains([]Kind{Claude, Gemini, Codex, OpenCode, ACP}, k)
}

// Server reports whether the kind is a model server, which works through the built-in tool loop.
func (k Kind) Server() bool { return k == Ollama || k == OpenAI }

// Runs reports whether mision itself runs a partner of this kind. A person and an outbox work on their own.
func (k Kind) Runs() bool { return k != Human && k != Outbox }

// Tier is the one that a partner of this kind has when its file names none.
// What may cost money is never taken to be free.
func (k Kind) Tier() Tier {
	switch k {
	case Ollama:
		return Local
	case Gemini:
		return Cheap
	case Human:
		return HumanTier
	default:
		return Premium
	}
}

// Tier is what a partner's work costs.
type Tier string

// The tiers.
const (
	Premium   Tier = "premium"
	Cheap     Tier = "cheap"
	Local     Tier = "local"
	HumanTier Tier = "human"
)

// Paid reports whether the tier's work is budgeted.
func (t Tier) Paid() bool { return t != Local && t != HumanTier }

// What an Ollama partner has when its file does not say.
const (
	OllamaURL     = "http://127.0.0.1:11434"
	OllamaModel   = "qwen3"
	OllamaContext = 32768
)

// MinContext is the least context that holds the tools' descriptions, a task and a reply.
const MinContext = 2048

// A Partner is what does an agent's work. Its JSON is what a machine trusts, so a new field must be omitted when it is unset.
type Partner struct {
	Name        string `json:"name"`
	Kind        Kind   `json:"kind"`
	Enabled     bool   `json:"enabled"`
	Tier        Tier   `json:"tier"`
	Description string `json:"description,omitempty"`
	// Expertise holds types of subtask or keywords. Empty means any.
	Expertise     []string `json:"expertise,omitempty"`
	Model         string   `json:"model,omitempty"`
	URL           string   `json:"url,omitempty"`
	ContextTokens int      `json:"context_tokens,omitempty"`
	// APIKeyEnv names the variable that holds a server's key.
	APIKeyEnv string `json:"api_key_env,omitempty"`
	// Env names the variables to pass on to the partner's program.
	Env []string `json:"env,omitempty"`
	// Command is the program and its arguments. For a command line it replaces the usual program.
	Command []string `json:"command,omitempty"`
	// Args are given to a command line after mision's own.
	Args []string `json:"args,omitempty"`
	// Sandbox asks that a command run in the sandbox, as agent programs always do.
	Sandbox bool `json:"sandbox,omitempty"`
	// Price is nil if the file gives none.
	Price *Price `json:"price,omitempty"`
}

type term = document.Term

var (
	// Keys are the keys of a partner file.
	Keys = document.NewVocabulary(
		term{Name: "kind", Aliases: []string{"type", "tipo"}},
		term{Name: "enabled", Aliases: []string{"activo", "habilitado", "active"}},
		term{Name: "tier", Aliases: []string{"nivel"}},
		term{Name: "description", Aliases: []string{"descripcion"}, Prose: true},
		term{Name: "expertise", Aliases: []string{"especialidad", "especialidades"}},
		term{Name: "model", Aliases: []string{"modelo"}},
		term{Name: "url", Aliases: []string{"base_url"}},
		term{Name: "context_tokens", Aliases: []string{"num_ctx"}},
		term{Name: "api_key_env"},
		term{Name: "env", Aliases: []string{"entorno"}},
		term{Name: "command", Aliases: []string{"comando"}},
		term{Name: "args", Aliases: []string{"argumentos"}},
		term{Name: "sandbox"},
		term{Name: "price", Aliases: []string{"precio", "prices", "precios", "pricing"}},
	)
	// Kinds are the values of "kind".
	Kinds = document.NewVocabulary(
		term{Name: string(Claude), Aliases: []string{"claude-code"}},
		term{Name: string(Gemini), Aliases: []string{"gemini-cli"}},
		term{Name: string(Codex)}, term{Name: string(OpenCode)}, term{Name: string(ACP)}, term{Name: string(Ollama)},
		term{Name: string(OpenAI), Aliases: []string{"openai-compatible"}},
		term{Name: string(Command), Aliases: []string{"comando"}},
		term{Name: string(Outbox)}, term{Name: string(Human), Aliases: []string{"humano", "persona"}})
	// Tiers are the values of "tier".
	Tiers = document.NewVocabulary(
		term{Name: string(Premium)}, term{Name: string(Cheap), Aliases: []string{"barato", "economico"}},
		term{Name: string(Local)}, term{Name: string(HumanTier), Aliases: []string{"humano"}})

	secretKeys = []string{"apikey", "key", "token", "secret", "password", "clave"}
)

// Parse reads the file of the partner with a name, and fills in the defaults. The partner is nil if there is an error.
func Parse(name string, data []byte) (*Partner, document.Diagnostics) {
	doc, problems := document.ParseYAML(data, Keys)
	if doc == nil {
		return nil, problems
	}
	r := &document.Reader{Diagnostics: problems}
	fields, unknown := r.Fields(doc.Root, Keys)
	for _, f := range unknown {
		if slices.Contains(secretKeys, document.Squash(f.Key)) && !f.Value.Empty() {
			r.Invalid(f, "a secret does not belong in a tracked file",
				`remove it, export it as a variable, and name that in "api_key_env" or "env"`)
		}
	}
	p := &Partner{
		Name: name, Kind: Kind(r.Choice(fields["kind"], Kinds)), Enabled: r.Bool(fields["enabled"]),
		Tier:        Tier(r.Choice(fields["tier"], Tiers)),
		Description: r.Text(fields["description"]), Expertise: r.Names(fields["expertise"]), Model: r.Text(fields["model"]),
		URL: readURL(r, fields["url"]), ContextTokens: r.Count(fields["context_tokens"]),
		APIKeyEnv: r.Text(fields["api_key_env"]),
		Env:       r.Names(fields["env"]), Command: readArgv(r, fields["command"]), Args: readArgv(r, fields["args"]),
		Price: readPrice(r, fields["price"]), Sandbox: r.Bool(fields["sandbox"]),
	}
	if fields["kind"].Value.Empty() {
		p.Kind = Kind(Kinds.Lookup(name))
		if p.Kind == "" {
			r.Report(doc.Root.Error("missing-key",
				`"kind" is missing`, i18n.Textf(`add a line "kind: …" with one of: %s`, strings.Join(Kinds.Names(), ", "))))
		}
	}
	checkVariables(r, fields["env"], p.Env...)
	if p.APIKeyEnv != "" {
		checkVariables(r, fields["api_key_env"], p.APIKeyEnv)
	}
	if p.ContextTokens > 0 && p.ContextTokens < MinContext {
		r.Invalid(fields["context_tokens"], i18n.Textf("no task fits in %d tokens", p.ContextTokens),
			i18n.Textf("write %d or more, as in 32768", MinContext))
	}
	if p.Kind != "" {
		p.checkKind(r, fields, doc.Root)
	}
	if r.Diagnostics.Failed() {
		return nil, r.Diagnostics
	}
	p.fill()
	return p, r.Diagnostics
}

// checkKind reports the keys that the kind lacks, and those that it has no use for.
func (p *Partner) checkKind(r *document.Reader, fields map[string]document.Field, root *document.Node) {
	need := func(key, example string) {
		if len(document.Items(fields[key].Value)) == 0 {
			r.Report(root.Error("missing-key", i18n.Textf("%q is missing, which kind %s needs", key, p.Kind),
				i18n.Textf(`add a line such as "%s: %s"`, key, example)))
		}
	}
	process := p.Kind.CommandLine() || p.Kind == Command
	if p.Kind == Command {
		need("command", "[./agent.sh, --quiet]")
	}
	if p.Kind == ACP {
		need("command", "[goose, acp]")
	}
	if p.Kind == OpenAI {
		need("url", "http://127.0.0.1:8080/v1")
		need("model", "qwen3")
	}
	if len(p.Command) > 0 && p.Command[0] == "" {
		r.Invalid(fields["command"], "the program's name is empty", "write the program first, as in [./agent.sh, --quiet]")
	}
	for _, key := range Keys.Names() {
		used, limited := map[string]bool{
			"url": p.Kind.Server(), "api_key_env": p.Kind.Server(), "env": process, "command": process, "args": process,
			"sandbox": p.Kind == Command,
		}[key]
		if f := fields[key]; limited && !used && !f.Value.Empty() {
			r.Report(f.Warning("unused-key", i18n.Textf("kind %s has no use for %q", p.Kind, key),
				"remove it, or change the kind"))
		}
	}
	if p.Tier != "" && p.Kind != Outbox && (p.Tier == HumanTier) != (p.Kind == Human) {
		r.Invalid(fields["tier"], i18n.Textf("a partner of kind %s cannot be of tier %s", p.Kind, p.Tier),
			i18n.Textf(`write "tier: %s"`, p.Kind.Tier()))
	}
}

func (p *Partner) fill() {
	if p.Tier == "" {
		p.Tier = p.Kind.Tier()
	}
	if p.Kind != Ollama {
		return
	}
	// Ollama's guides give the address of its /v1, but the native API is the one that sets the context.
	p.URL = strings.TrimSuffix(strings.TrimSuffix(p.URL, "/v1"), "/api")
	if p.URL == "" {
		p.URL = OllamaURL
	}
	if p.Model == "" {
		p.Model = OllamaModel
	}
	if p.ContextTokens == 0 {
		p.ContextTokens = OllamaContext
	}
}

func readURL(r *document.Reader, f document.Field) string {
	text := r.Text(f)
	if text == "" {
		return ""
	}
	// The text is never quoted back, as it may hold a secret.
	u, err := url.Parse(text)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		r.Invalid(f, "it is not an http or https address", "write it whole, as in http://127.0.0.1:11434")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		r.Invalid(f, "it holds a password, a query or a fragment",
			`end it at the path, and name the variable that holds the key in "api_key_env"`)
	}
	return strings.TrimRight(text, "/")
}

// readArgv reads a list of arguments, or one line of plain words. No shell ever reads either.
func readArgv(r *document.Reader, f document.Field) (argv []string) {
	if f.Value != nil && f.Value.Kind == document.Scalar {
		line := r.Text(f)
		if strings.ContainsAny(line, "\"'|&;<>$`\n") {
			r.Invalid(f, "no shell reads this line", `write a list, as in [./agent.sh, "two words"] or [sh, -c, "a | b"]`)
		}
		return strings.Fields(line)
	}
	for _, item := range document.Items(f.Value) {
		if item.Kind == document.List || item.Kind == document.Map {
			r.Invalid(document.Field{Key: f.Key, Position: item.Position}, "an argument must be one value",
				"put it in double quotes")
		}
		argv = append(argv, item.Text)
	}
	return argv
}

var variable = document.Pattern(`^[A-Za-z_][A-Za-z0-9_]*$`)

// checkVariables never quotes what is not a name, as it is often the secret itself.
func checkVariables(r *document.Reader, f document.Field, names ...string) {
	for _, name := range names {
		switch {
		case !variable().MatchString(name):
			r.Invalid(f, "expected the name of a variable, with no value and no $",
				"write the name alone, as in HTTPS_PROXY, and export the variable before starting mision")
		case strings.HasPrefix(strings.ToUpper(name), "MISION_"):
			r.Invalid(f, i18n.Textf("%s is mision's own, and is never given to a partner", name),
				"use a variable whose name does not start with MISION_")
		}
	}
}
