package partner

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	ollama := Partner{Kind: Ollama, Tier: Local, Model: OllamaModel, URL: OllamaURL, ContextTokens: OllamaContext}
	for _, c := range []struct {
		name, file string
		want       Partner
	}{
		{"local", "kind: ollama", ollama},
		{"ollama", "enabled: no", ollama},
		{"local", "kind: ollama\nurl: http://127.0.0.1:11434/v1/", ollama},
		{"x",
			"\ufeffTipo: Claude Code\r\nactivo: sí\r\nnivel: barato\r\nexpertise: codigo, ui\r\nenv: HTTPS_PROXY\r\nargs: --effort high\r\n",
			Partner{
				Kind: Claude, Enabled: true, Tier: Cheap, Expertise: []string{"codigo", "ui"}, Env: []string{"HTTPS_PROXY"},
				Args: []string{"--effort", "high"},
			}},
		{"x", `{kind: command, command: [sh, -c, "a | b ", "", 010]}`,
			Partner{Kind: Command, Tier: Premium, Command: []string{"sh", "-c", "a | b ", "", "010"}}},
		{"x", "kind: command\ncommand: ./agent.sh --quiet",
			Partner{Kind: Command, Tier: Premium, Command: []string{"./agent.sh", "--quiet"}}},
		{"x", "kind: openai\nurl: https://example.com/v1/\nmodel: qwen3:8b\napi_key_env: MY_KEY\ncontext_tokens: 128_000",
			Partner{
				Kind: OpenAI, Tier: Premium, URL: "https://example.com/v1", Model: "qwen3:8b", APIKeyEnv: "MY_KEY",
				ContextTokens: 128000,
			}},
		{"x", "kind: outbox\ntier: human", Partner{Kind: Outbox, Tier: HumanTier}},
	} {
		got, problems := Parse(c.name, []byte(c.file))
		c.want.Name = c.name
		if len(problems) > 0 || !reflect.DeepEqual(got, &c.want) {
			t.Errorf("%q gave %+v and %v, want %+v", c.file, got, problems, c.want)
		}
	}
}

func TestProblems(t *testing.T) {
	for file, want := range map[string]string{
		"enabled: true":                                  `1:1: error: "kind" is missing`,
		"kind: olama":                                    `did you mean "ollama"`,
		"kind: claude\nenabled: quizá":                   "2:10: error",
		"kind: command":                                  `"command" is missing`,
		"kind: command\ncommand: []":                     `"command" is missing`,
		"kind: command\ncommand: ['', a]":                "name is empty",
		"kind: command\ncommand: cat | tee":              "no shell reads this line",
		"kind: command\ncommand: [a, [b]]":               "must be one value",
		"kind: openai\nmodel: m":                         `"url" is missing`,
		"kind: openai\nurl: http://example.com":          `"model" is missing`,
		"kind: ollama\nurl: localhost:11434":             "not an http or https address",
		"kind: ollama\nurl: http://a:sk-123@example.com": "holds a password",
		"kind: ollama\napi_key: sk-123":                  "a secret does not belong",
		"kind: ollama\napi_key_env: sk-123":              "the name of a variable",
		"kind: claude\nenv: [KEY=sk-123]":                "the name of a variable",
		"kind: claude\nenv: [MISION_API_TOKEN]":          "never given to a partner",
		"kind: ollama\ncontext_tokens: 32":               "no task fits",
		"kind: claude\ntier: human":                      "cannot be of tier human",
		"kind: claude\nurl: http://example.com":          `2:1: warning: kind claude has no use for "url"`,
		"kind: claude\nenabeld: true":                    `"enabled"`,
	} {
		p, problems := Parse("x", []byte(file))
		if len(problems) == 0 {
			t.Errorf("%q has no problem", file)
			continue
		}
		got := problems[0].String() + " " + problems[0].Hint.String()
		if !strings.Contains(got, want) || problems[0].Hint == "" || strings.Contains(got, "sk-123") ||
			(p == nil) != problems.Failed() {
			t.Errorf("%q gave %+v and %s, want %s", file, p, got, want)
		}
	}
}

func TestShippedPartners(t *testing.T) {
	for name, tier := range map[string]Tier{
		"claude": Premium, "gemini": Cheap, "codex": Premium, "opencode": Premium, "ollama": Local, "human": HumanTier,
	} {
		data, err := os.ReadFile(filepath.Join("../../..", Dir, name, File))
		if err != nil {
			t.Fatal(err)
		}
		p, problems := Parse(name, data)
		if len(problems) > 0 || p.Kind != Kind(name) || p.Tier != tier || p.Enabled != (p.Kind == Human) {
			t.Errorf("%s: got %+v and %v", name, p, problems)
		}
	}
}
